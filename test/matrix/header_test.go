//go:build matrix && linux

package matrix

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// zig has no C library for these, but its compiler has their macros.
var bareZigTargets = map[string]string{
	"aix/ppc64": "powerpc64-aix", "dragonfly/amd64": "x86_64-dragonfly", "solaris/amd64": "x86_64-solaris",
	"android/386": "x86-linux-android", "android/amd64": "x86_64-linux-android",
	"android/arm": "arm-linux-androideabi", "android/arm64": "aarch64-linux-android",
	"ios/amd64": "x86_64-ios-simulator", "ios/arm64": "aarch64-ios",
	"openbsd/386": "x86-openbsd", "openbsd/amd64": "x86_64-openbsd", "openbsd/arm": "arm-openbsd",
	"openbsd/arm64": "aarch64-openbsd", "openbsd/ppc64": "powerpc64-openbsd", "openbsd/riscv64": "riscv64-openbsd",
	"js/wasm": "wasm32-emscripten", "wasip1/wasm": "wasm32-wasi",
	"illumos/amd64": "x86_64-illumos -D__illumos__", // Only illumos's own GCC defines that macro.
}

var choiceLine = regexp.MustCompile(`(?m)^#define (USE_\w+_SEMAPHORES|SEMAPHORE_LIBS) .*`)

func choiceIn(output string) string {
	return strings.Join(slices.Sorted(slices.Values(choiceLine.FindAllString(output, -1))), "\n")
}

// headerRig is a folder in which semaconf writes headers and zig reads them.
type headerRig struct{ testenv.Shell }

func newHeaderRig(t *testing.T) headerRig {
	testenv.Need(t, "zig")
	return headerRig{testenv.Shell{T: t, Dir: t.TempDir()}}
}

func (r headerRig) table(target string, flags ...string) testenv.Outcome {
	return r.Try(append([]string{semaconf(), "table", "--format", "header", "--target", target}, flags...)...)
}

// macros returns what a compiler for zigTarget makes of the header.
func (r headerRig) macros(header, zigTarget string) testenv.Outcome {
	source := testenv.Write(r.T, filepath.Join(r.Dir, "semaphores.c"), header)
	return r.Try(slices.Concat([]string{"zig", "cc", "-target"}, strings.Fields(zigTarget), []string{"-Werror=undef", "-E", "-dM", source})...)
}

func (r headerRig) wantChoice(header, zigTarget, want string) {
	r.T.Helper()
	o := r.macros(header, zigTarget)
	if got := choiceIn(o.Stdout); got != want || (want == "") != strings.Contains(o.Stderr, "no process-shared semaphores") {
		r.T.Errorf("for %s the header chooses\n%s\nwant\n%s\n%s", zigTarget, got, want, o.Stderr)
	}
}

func TestPortableHeader(t *testing.T) {
	r := newHeaderRig(t)
	header := r.table("all").Stdout
	for _, p := range allPorts(t) {
		target := cmp.Or(zigTargets[p], moreZigTargets[p.String()], bareZigTargets[p.String()])
		if target == "" && p.OS == "plan9" { // Its compilers have no macro for it.
			continue
		}
		r.wantChoice(header, target, choiceIn(r.table(p.String()).Stdout))

		// With every other port turned off, a macro that is too wide or too narrow shows.
		if p.Arch != "wasm" {
			var settings strings.Builder
			for _, other := range allPorts(t) {
				if other != p {
					settings.WriteString("  " + other.String() + ": {prefer: none}\n")
				}
			}
			testenv.Write(t, filepath.Join(r.Dir, "alone", "platforms.yaml"), "platforms:\n"+settings.String())
			r.wantChoice(r.table("all", "--out", "alone").Stdout, target, choiceIn(r.table(p.String()).Stdout))
		}
	}

	const sysV = "#define SEMAPHORE_LIBS \"\"\n#define USE_SYSV_SEMAPHORES 1"
	r.wantChoice(header, "x86_64-haiku", sysV)
	for target, like := range map[string]string{
		"sparc64-linux-gnu": "linux/amd64", "powerpc-linux-gnueabihf": "linux/amd64", "riscv32-linux-gnu": "linux/amd64", "x86_64-linux-gnux32": "linux/amd64",
		"powerpc-aix": "aix/ppc64", "aarch64-tvos": "ios/arm64", "aarch64-watchos": "ios/arm64", "x86_64-hurd-gnu": "hurd",
		"x86_64-windows-gnu -D__CYGWIN__": "cygwin", // Cygwin's own GCC defines _WIN32 too, given -mwin32.
	} {
		r.wantChoice(header, target, choiceIn(r.table(like).Stdout))
	}
	r.wantChoice(header, "x86_64-linux-gnu -DUSE_NAMED_POSIX_SEMAPHORES", "#define USE_NAMED_POSIX_SEMAPHORES 1")
	r.wantChoice(header, "wasm32-wasi -DUSE_SYSV_SEMAPHORES", "#define USE_SYSV_SEMAPHORES 1")
}

func TestCProbeCompilesForOtherSystems(t *testing.T) {
	r := newHeaderRig(t)
	r.Run(semaconf(), "init", "--lang", "c")
	unix := []string{"UNNAMED_POSIX", "NAMED_POSIX", "SYSV"}
	for target, kinds := range map[string][]string{"aarch64-macos": unix, "x86_64-freebsd": unix, "x86_64-netbsd": unix, "x86_64-windows-gnu": {"WIN32"}} {
		for _, kind := range kinds {
			for _, dialect := range []string{"-std=c89 -D_POSIX_C_SOURCE=1", "-std=c2x -D_XOPEN_SOURCE=500"} {
				r.Run(strings.Fields("zig cc -target " + target + " " + dialect + " -Wall -Wextra -pedantic -Werror -DUSE_" + kind + "_SEMAPHORES -c -o probe.o semaphores/probe.c")...)
			}
		}
	}
}
