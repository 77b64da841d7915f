//go:build linux && (amd64 || arm64) && wide

package e2e

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideInteropProbeFindsFaults(t *testing.T) {
	t.Parallel()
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
func TestWideInteropProbeDeadline(t *testing.T) {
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

func TestWideInteropProbeOnMusl(t *testing.T) {
	t.Parallel()
	o := newProject(t).with("CC="+testenv.Need(t, "musl-gcc")).semaconf(0, "probe --interop")
	testenv.Contains(t, o.Stdout, interopLine+"the C library on "+host+"... broken", "sem_init writes the bytes")
	testenv.Contains(t, o.Stderr, "warning: ", "is not glibc", "--interop=libc")
}

func TestWideInteropProbeThroughRunner(t *testing.T) {
	t.Parallel()
	if host == "linux/arm64" {
		t.Skip("arm64 needs no runner here")
	}
	testenv.Need(t, "qemu-aarch64")
	p := newProject(t).with("CC_FOR_linux_arm64=" + testenv.Need(t, "aarch64-linux-gnu-gcc"))
	_, line, _ := strings.Cut(p.semaconf(0, "probe --interop --target linux/arm64").Stdout, interopLine)
	testenv.Contains(t, line, "glibc 2.", "linux/arm64... works", "(emulated by qemu-aarch64)")
}
