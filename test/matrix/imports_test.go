//go:build matrix && linux

package matrix

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

func template(t *testing.T, name string) string {
	return testenv.Read(t, filepath.Join(testenv.Root(), source.Templates, "sys", name))
}

var dynamicImport = regexp.MustCompile(`//go:cgo_import_dynamic libc_(\w+) (\w+) `)

// The linker takes a dynamic import on trust, and only the real system would refuse it.
func TestDarwinImportsExist(t *testing.T) {
	env := testenv.Shell{T: t}.Run(testenv.Need(t, "zig"), "env")
	libDir := regexp.MustCompile(`lib_dir"?\s*[=:]\s*"([^"]+)"`).FindStringSubmatch(env)[1]
	exports := testenv.Read(t, filepath.Join(libDir, "libc", "darwin", "libSystem.tbd"))
	exported := func(name string) bool { return regexp.MustCompile(`[ \[]_` + name + `[, \n]`).MatchString(exports) }
	imports := dynamicImport.FindAllStringSubmatch(template(t, "libc/libc_darwin.go"), -1)
	for _, m := range imports {
		if !exported(m[2]) {
			t.Errorf("libSystem has no %s", m[2])
		}
	}
	for _, m := range regexp.MustCompile(`(?:find\("|_dynamic \w+ )(\w+)`).FindAllStringSubmatch(template(t, "sysfutex/futex_darwin.go"), -1) {
		if !exported(m[1]) {
			t.Errorf("libSystem has no %s", m[1])
		}
	}
	if len(imports) != 10 || exported("sem_timedwait") || exported("semtimedop") {
		t.Errorf("%d imports, want 10; or libSystem has gained a timed wait", len(imports))
	}
	if nativeSysV(t)["darwin"].HasTimedWait {
		t.Error("sysvsem takes darwin to have semtimedop")
	}
}

// Each Go variable must lead to the C function of the same name.
func TestImportsAreWiredStraight(t *testing.T) {
	const linkname = `//go:linkname (\w+) libc_(\w+)`
	plain := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(name, "_", "")), "location") // for errnoLocation
	}
	for file, patterns := range map[string][]string{
		"libc_darwin.s":   {`(?:IMPORT|ADDRESS)\(·(\w+), (\w+)`, `(?:IMPORT\(·\w+,|\nTEXT) (\w+)[^#]*?libc_(\w+)`},
		"libc_openbsd.s":  {`IMPORT\(·(\w+), (\w+)`, `IMPORT\(·\w+, (\w+), libc_(\w+)`},
		"libc_darwin.go":  {dynamicImport.String()},
		"libc_openbsd.go": {dynamicImport.String()},
		"libc_solaris.go": {dynamicImport.String(), linkname},
		"libc_aix.go":     {dynamicImport.String(), linkname},
	} {
		for _, pattern := range patterns {
			matches := regexp.MustCompile(pattern).FindAllStringSubmatch(template(t, "libc/"+file), -1)
			if len(matches) < 10 {
				t.Errorf("%s: only %d matches for %s", file, len(matches), pattern)
			}
			for _, m := range matches {
				if plain(m[1]) != plain(m[2]) {
					t.Errorf("%s: %s leads to %s", file, m[1], m[2])
				}
			}
		}
	}
}

// On these systems a linkname ties each variable to its function. Without one the
// program would still link, and would call the address of a plain variable.
func TestLinknamesReachTheLibrary(t *testing.T) {
	for p, file := range map[port.Port]string{{OS: "aix", Arch: "ppc64"}: "libc/libc_aix.go", {OS: "illumos", Arch: "amd64"}: "libc/libc_solaris.go"} {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			sh, program := shellFor(t, p), filepath.Join(t.TempDir(), "program")
			sh.Run("go", "build", "-o", program, "./test/matrix/testdata/wholeapi")
			symbols := testenv.Shell{T: t}.Run("go", "tool", "nm", program)
			if untied := regexp.MustCompile(`(?m) [BD] \S+/libc\.(sem|ftok)\w*$`).FindAllString(symbols, -1); untied != nil {
				t.Errorf("these are plain variables: %q", untied)
			}
			imports := dynamicImport.FindAllStringSubmatch(template(t, file), -1)
			if len(imports) != 13 {
				t.Errorf("%d imports, want 13", len(imports))
			}
			for _, m := range imports {
				if !regexp.MustCompile(`(?m) U ` + m[2] + `$`).MatchString(symbols) {
					t.Errorf("the program does not import %s", m[2])
				}
			}
		})
	}
}

// The darwin/arm64 assembly runs here on linux/arm64, against stand-ins that
// read their variadic arguments from the stack, as Apple's ABI has it.
func TestDarwinVariadicTrampolines(t *testing.T) {
	t.Parallel()
	dir, p := t.TempDir(), port.Port{OS: "linux", Arch: "arm64"}
	stubs := `#include "textflag.h"
TEXT ·call(SB),NOSPLIT,$32-24
	MOVD	fn+0(FP), R12
	MOVD	$0600, R2
	MOVD	$7, R3
	CALL	(R12)
	MOVD	R0, first+8(FP)
	MOVD	R1, second+16(FP)
	RET
`
	for _, m := range dynamicImport.FindAllStringSubmatch(template(t, "libc/libc_darwin.go"), -1) {
		stubs += "TEXT libc_" + m[1] + "(SB),NOSPLIT|NOFRAME,$0-0\n\tMOVD 0(RSP), R0\n\tMOVD 8(RSP), R1\n\tRET\n"
	}
	testenv.Write(t, filepath.Join(dir, "stubs.s"), stubs)
	testenv.Write(t, filepath.Join(dir, "libc.s"), template(t, "libc/libc_darwin.s"))
	testenv.Write(t, filepath.Join(dir, "go.mod"), "module trampolines\n\ngo 1.24\n")
	testenv.Write(t, filepath.Join(dir, "main.go"), `package main

var semOpen, semctl uintptr

func call(fn uintptr) (first, second uintptr)

func main() {
	mode, value := call(semOpen)
	union, _ := call(semctl)
	println(mode, value, union)
}
`)
	sh := shellFor(t, p)
	sh.Dir = dir
	testenv.Contains(t, sh.Want(0, "go", "run", "-exec", strings.Join(runnerFor(t, p), " "), ".").Stderr, "384 7 7\n")
}
