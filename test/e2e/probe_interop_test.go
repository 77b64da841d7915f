//go:build linux && (amd64 || arm64)

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

const interopLine = "checking interop with "

func wantNoInteropCheck(t *testing.T, output string) {
	t.Helper()
	if strings.Contains(output, interopLine) {
		t.Errorf("want no check of interop, got:\n%s", output)
	}
}

func wantNoInteropLeftovers(t *testing.T, tmp string) {
	t.Helper()
	if left := testenv.Leftovers(t, tmp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// interopShim returns the variable that puts C source before the C library. In it,
// REAL(f) is the library's own f, and CHECKING is true only in the check's program.
func interopShim(t *testing.T, source string) string {
	return testenv.Preload(t, `#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define REAL(f) ((__typeof__(f) *)dlsym(RTLD_NEXT, #f))
#define CHECKING strstr(program_invocation_short_name, "interop")
`+source)
}

const otherLayout = `int sem_init(sem_t *s, int shared, unsigned n) { int r = REAL(sem_init)(s, shared, n); if (CHECKING) ((char *)s)[12] = 1; return r; }`

func TestInteropProbe(t *testing.T) {
	testenv.Need(t, "gcc")
	testenv.Isolate(t, func(t *testing.T) {
		tmp := t.TempDir()
		p := newProject(t).with("TMPDIR=" + tmp)
		wantNoInteropCheck(t, p.semaconf(0, "probe --write").Stdout)
		before := p.files()
		_, line, _ := strings.Cut(p.semaconf(0, "probe --write --interop").Stdout, interopLine)
		testenv.Contains(t, line, "glibc 2.", host+"... works\n")
		p.wantFiles(before)
		wantNoInteropLeftovers(t, tmp)

		for _, format := range []string{"json", "header"} {
			o := p.semaconf(0, "probe --interop --format "+format)
			wantNoInteropCheck(t, o.Stdout)
			testenv.Contains(t, o.Stderr, interopLine)
		}
		wantNoInteropCheck(t, p.semaconf(0, "probe --interop=libc").Stdout)
		testenv.Contains(t, p.semaconf(2, "probe --interop=glibc").Stderr, "--interop")
		p.write("platforms.yaml", "interop: true\n")
		testenv.Contains(t, p.semaconf(0, "probe").Stdout, interopLine)
	})
}

func TestInteropProbeSkips(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	_, lines, _ := strings.Cut(p.with("CC=false").semaconf(0, "probe --interop").Stdout, interopLine)
	testenv.Contains(t, lines, "... skipped", "no working C compiler")

	onlySemaconf, _, _ := strings.Cut(os.Getenv("PATH"), ":")
	p = p.with("PATH=" + onlySemaconf)
	_, lines, _ = strings.Cut(p.semaconf(0, "probe --interop --target linux/s390x").Stdout, interopLine)
	testenv.Contains(t, lines, "... skipped", "nothing on PATH runs")
	o := p.semaconf(0, "probe --interop --target linux/mips,darwin/arm64")
	wantNoInteropCheck(t, o.Stdout)
	testenv.Contains(t, o.Stderr, "nothing to check")
}

func TestInteropProbeInInit(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	faulty, before := p.with(interopShim(t, otherLayout)), p.files()
	testenv.Contains(t, faulty.semaconf(1, "init . --target host --interop").Stderr, "--interop=libc")
	p.wantFiles(before)
	for _, args := range []string{"init . --target host --interop=libc", "init . --target host --interop --no-probe", "generate --target host --interop"} {
		wantNoInteropCheck(t, faulty.semaconf(0, args).Stdout)
	}
	testenv.Contains(t, p.semaconf(0, "init . --target host --interop").Stdout, interopLine+"glibc")
	testenv.Contains(t, p.semaconf(0, "probe").Stdout, interopLine+"glibc") // The lock has the flag.
}
