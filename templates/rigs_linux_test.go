//go:build rigs && (amd64 || arm64)

package templates

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A rig is the shipped code, built on Linux as if for another system. Only the
// thin layer of calls is replaced, by testdata/rig, which behaves as that system's
// source says. A rig tests our logic. It is no evidence about the system.

// quirks are the ways in which the systems differ from Linux. Their System V
// limits come from platforms.yaml, and their futexes' results are in testdata/rig/futex.go.
var quirks = []struct{ name, systems, source string }{
	{"semop passes 32767", "darwin openbsd netbsd dragonfly illumos", "each kern/sysv_sem.c; illumos uts/common/syscall/sem.c"},
	{"EEXIST comes last", "darwin openbsd netbsd dragonfly illumos", "the same files"},
	{"no semtimedop", "darwin openbsd netbsd dragonfly freebsd", "each sys/sem.h"},
	{"sem_init gives ENOSYS", "darwin", "XNU libsyscall/wrappers/posix_sem_obsolete.c"},
	{"no sem_getvalue or sem_timedwait", "darwin", "the same file"},
	{"a sem_t is an inherited descriptor", "darwin", "XNU bsd/kern/posix_sem.c"},
	{"/dev/fd has 64 fixed entries", "openbsd netbsd", "OpenBSD etc/MAKEDEV.common; NetBSD etc/MAKEDEV.tmpl"},
	{"sem_init gives EPERM", "openbsd", "lib/librthread/rthread_sem.c"},
	{"sem_init shares nothing", "dragonfly", "lib/libthread_xu/thread/thr_sem.c"},
}

// These are given to a rig by name, for one case each.
const (
	oldRelease   = "no futex yet"
	privateFutex = "the futex is private"
)

var (
	futex     = port.Backend{Kind: port.Unnamed, Via: "futex"}
	thinLayer = regexp.MustCompile(`(?m)^func (semget|semop|semInit|semOpen|semClose|semPost|semTryWait|semTimedWait|semGetValue|libcName)\(`)
	linkage   = regexp.MustCompile(`(?m)^(//go:(build|cgo_import_dynamic|linkname)|func libcFutexCall).*`)
	rawCall   = regexp.MustCompile(`syscall\.(Raw)?Syscall[69]?\(`)
)

// rig returns the go command's flags for building b as if for goos.
func rig(t *testing.T, goos string, b port.Backend, has ...string) []string {
	for _, q := range quirks {
		if slices.Contains(strings.Fields(q.systems), goos) {
			has = append(has, q.name)
		}
	}
	root, dir, replace := testenv.Root(), t.TempDir(), map[string]string{}
	put := func(name, code string) {
		replace[filepath.Join(root, name)] = testenv.Write(t, filepath.Join(dir, name), code)
	}
	read := func(name string) string { return testenv.Read(t, filepath.Join(root, name)) }
	edits := []string{"runtime.GOOS", fmt.Sprintf("(runtime.GOOS[:0] + %q)", goos)}
	edits = append(edits, `"darwin": 90`, `"darwin": 37`, `"darwin": 92`, `"darwin": 36`) // Linux has Darwin's locks on open files, by other numbers.
	if slices.Contains(has, "no semtimedop") {
		edits = append(edits, "sysvHasTimedWait = true", "sysvHasTimedWait = false")
	}
	if slices.Contains(has, "sem_init shares nothing") {
		edits = append(edits, "sem_init((sem_t *)sem, 1,", "sem_init((sem_t *)sem, 0,")
	}
	devFD := "/dev/fd"
	if slices.Contains(has, "/dev/fd has 64 fixed entries") {
		devFD = t.TempDir()
		for i := range 64 {
			testenv.Write(t, filepath.Join(devFD, fmt.Sprint(i)), "")
		}
	}
	edit := strings.NewReplacer(slices.Concat(edits, []string{"/dev/fd", devFD})...)
	var shipped strings.Builder
	for _, pkg := range []string{scratch.SemaDir, scratch.ProbeDir} {
		for _, f := range scratch.Sources(pkg) {
			if name := filepath.Join(pkg, f.Name); f.Name != "posix_named_names.go" { // Named semaphores are still kept where Linux keeps them.
				shipped.WriteString(read(name))
				put(name, thinLayer.ReplaceAllString(edit.Replace(read(name)), "func host_$1("))
			}
		}
	}
	for pair := range slices.Chunk(edits, 2) {
		if !strings.Contains(shipped.String(), pair[0]) {
			t.Fatalf("the shipped code has no %q, so the rig would lack a quirk", pair[0])
		}
	}
	if b == futex {
		code := linkage.ReplaceAllString(read(scratch.SemaDir+"/futex_"+goos+".go"), "")
		code = strings.NewReplacer("syscall.Sysctl(", "rigSysctl(", "libcSchedYield uintptr", "libcSchedYield uintptr = 1, 2", "libcDlsym uintptr", "libcDlsym uintptr = 1").Replace(code)
		put(scratch.SemaDir+"/futex_linux.go", rawCall.ReplaceAllString(code, "rigCall("))
		put(scratch.SemaDir+"/futex_poll.go", linkage.ReplaceAllString(read(scratch.SemaDir+"/futex_poll.go"), ""))
	}
	files, _ := filepath.Glob("testdata/rig/*.go")
	tags := scratch.Tags(b, nil, true)
	externals := goos == "darwin" && b.Kind == port.Named
	for _, file := range files {
		code := testenv.Read(t, file)
		if externals && filepath.Base(file) != "futex.go" && !strings.HasSuffix(file, "_test.go") {
			code = linkage.ReplaceAllString(code, "") // Externals need the calls of every kind.
		}
		put(scratch.SemaDir+"/rig_"+filepath.Base(file), code)
	}
	if externals {
		tags = append(tags, "sema_interop", "sema_interop_libc")
		const defaults = scratch.SemaDir + "/external_defaults.go"
		put(defaults, strings.Replace(read(defaults), "[]externalRefusal{", fmt.Sprintf(`[]externalRefusal{{"unnamed", "darwin/%s", "no sem_init"},`, port.Host().Arch), 1))
	}
	put(scratch.SemaDir+"/rig.go", fmt.Sprintf("package sema\n\nconst rigOS = %q\n\nvar rigQuirks = %#v\n", goos, has))
	put("templates/internal/rigged/main.go", fmt.Sprintf("package main\n\nimport (\n\t\"os\"\n\t%q\n)\n\nfunc main() { probe.Main(nil, os.Args[1:]) }\n", scratch.ModulePath+"/"+scratch.ProbeDir))
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	return []string{"-overlay=" + testenv.Write(t, filepath.Join(dir, "overlay.json"), string(overlay)), "-tags=" + strings.Join(tags, ",")}
}

// underRig requires the probe's report to have the given lines. Where
// suite is true, it also runs the conformance suite and the rig's own tests.
func underRig(t *testing.T, policy config.Policy, flags []string, suite bool, report ...string) {
	if l := policy.Limits; len(l) > 0 {
		testenv.SetSysVLimits(t, fmt.Sprint(l["semmsl"], cmp.Or(l["semmns"], 1<<30), l["semopm"], min(l["semmni"], 32768)))
	}
	sh := testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"CGO_ENABLED=1", "CC=" + testenv.Need(t, "gcc"), "SEMACONF_EMULATOR=rig"}}
	testenv.Contains(t, sh.Run(slices.Concat([]string{"go", "run"}, flags, []string{"./templates/internal/rigged", "run", "rig", "1m"})...), append(report, `emulator "rig"`)...)
	if suite {
		testenv.Contains(t, sh.Run(slices.Concat([]string{"go", "test", "-v", "-count=1", "-vet=off", "-run=^Test(Sema|Rig)"}, flags, []string{"./" + scratch.SemaDir})...), "--- PASS: TestSemaGuardsCounter")
	}
}

func TestRigs(t *testing.T) {
	settings, err := config.LoadSettings("testdata")
	testenv.Must(t, err)
	for _, goos := range []string{"darwin", "openbsd", "netbsd", "dragonfly", "freebsd", "illumos"} {
		p := port.Port{OS: goos, Arch: "amd64"}
		policy := settings.Policy(p)
		for _, b := range p.Backends() {
			verdict := policy.Expect[b].Value
			report := []string{fmt.Sprintf("verdict %q", verdict)}
			switch {
			case b.Kind == port.SysV && b != p.Routes(port.SysV)[0]:
				continue
			case b.Kind == port.SysV: // The routes differ only below the rig.
				b.Via = "syscall"
			case b == futex:
				report = append(report, `timed-wait "true"`)
			case b.Kind == port.Named && goos == "darwin":
				report = append(report, `descriptors "1"`, `timed-wait "false"`, `value "false"`)
			case verdict == "works":
				continue // It has no quirk, so it would be Linux's own back end again.
			}
			t.Run(goos+"/"+b.Kind+"-"+b.Via, func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) { underRig(t, policy, rig(t, goos, b), verdict == "works", report...) })
			})
		}
		if goos == "darwin" || goos == "netbsd" {
			t.Run(goos+"/old-release", func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) {
					underRig(t, policy, rig(t, goos, futex, oldRelease), true, `verdict "works"`, `timed-wait "false"`)
				})
			})
		}
		if goos == "darwin" {
			t.Run(goos+"/private-futex", func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) {
					underRig(t, policy, rig(t, goos, futex, privateFutex), false, `verdict "broken"`, "the waiter slept on")
				})
			})
		}
	}
}
