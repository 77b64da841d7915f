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

func TestInteropProbeFindsFaults(t *testing.T) {
	for name, c := range map[string]struct{ shim, step, says string }{
		"another layout": {otherLayout, "layout", "sem_init writes the bytes 04030201000000008000000001, but"},
		"a post wakes no one": {
			`int sem_post(sem_t *s) { if (!CHECKING) return REAL(sem_post)(s); __sync_fetch_and_add((long *)s, 1); return 0; }`,
			"unnamed-by-c", "C posted, and Go slept on",
		},
		"a sleeper does not count itself": {
			`int sem_wait(sem_t *s) { if (CHECKING) ((int *)s)[1]--; return REAL(sem_wait)(s); }`,
			"unnamed-by-c", "Go posted, and C slept on",
		},
		"a private futex": {
			`int sem_wait(sem_t *s) { if (CHECKING) ((int *)s)[2] = 0; return REAL(sem_wait)(s); }`,
			"unnamed-by-c", "C does not sleep where",
		},
		"a wait leaves the count": {
			`int sem_wait(sem_t *s) { int r = REAL(sem_wait)(s); if (CHECKING) ++*(int *)s; return r; }`,
			"unnamed-by-c", "reads a count of 1, which should be 0",
		},
		"trywait at zero": {
			`int sem_trywait(sem_t *s) { int r = REAL(sem_trywait)(s); return CHECKING ? 0 : r; }`,
			"unnamed-by-c", "C took from a count of zero",
		},
		"names are kept elsewhere": {
			`#include <stdarg.h>
			static char moved[300];
			static const char *move(const char *name) { if (!CHECKING) return name; sprintf(moved, "%s-moved", name); return moved; }
			int sem_unlink(const char *name) { return REAL(sem_unlink)(move(name)); }
			sem_t *sem_open(const char *name, int flags, ...) {
				va_list more; va_start(more, flags);
				int mode = va_arg(more, int), value = va_arg(more, int);
				return REAL(sem_open)(move(name), flags, mode, value);
			}`,
			"named-by-c", "cannot open what the other made",
		},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				tmp := t.TempDir()
				o := newProject(t).with(interopShim(t, c.shim), "TMPDIR="+tmp).semaconf(1, "probe --interop --timeout 6s")
				_, lines, _ := strings.Cut(o.Stdout, interopLine)
				testenv.Contains(t, lines, "... broken", c.step, c.says)
				testenv.Contains(t, o.Stderr, "--interop=libc")
				wantNoInteropLeftovers(t, tmp)
			})
		})
	}
}

// The call hangs while a name exists, so there is something to clear up.
func TestInteropProbeDeadline(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		shim := interopShim(t, `sem_t *sem_open(const char *name, int flags, ...) {
			sem_t *s = REAL(sem_open)(name, flags, 0600, 0);
			while (CHECKING) pause();
			return s;
		}`)
		tmp := t.TempDir()
		o := newProject(t).with(shim, "TMPDIR="+tmp).semaconf(0, "probe --interop --timeout 4s")
		_, lines, _ := strings.Cut(o.Stdout, interopLine)
		testenv.Contains(t, lines, "... blocked", "named-by-c", "no answer within 4s")
		testenv.Contains(t, o.Stderr, "warning: could not check")
		wantNoInteropLeftovers(t, tmp)
	})
}

func TestInteropProbeOnMusl(t *testing.T) {
	o := newProject(t).with("CC="+testenv.Need(t, "musl-gcc")).semaconf(0, "probe --interop")
	testenv.Contains(t, o.Stdout, interopLine+"the C library on "+host+"... broken", "sem_init writes the bytes")
	testenv.Contains(t, o.Stderr, "warning: ", "is not glibc", "--interop=libc")
}

func TestInteropProbeSkips(t *testing.T) {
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

func TestInteropProbeThroughRunner(t *testing.T) {
	if host == "linux/arm64" {
		t.Skip("arm64 needs no runner here")
	}
	testenv.Need(t, "qemu-aarch64")
	p := newProject(t).with("CC_FOR_linux_arm64=" + testenv.Need(t, "aarch64-linux-gnu-gcc"))
	_, line, _ := strings.Cut(p.semaconf(0, "probe --interop --target linux/arm64").Stdout, interopLine)
	testenv.Contains(t, line, "glibc 2.", "linux/arm64... works", "(emulated by qemu-aarch64)")
}

func TestInteropProbeInInit(t *testing.T) {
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
