//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCExample(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "make")
		for _, name := range []string{"Makefile", "handoff.c"} {
			p.write(name, testenv.Read(t, filepath.Join(testenv.Root(), "examples", "c", name)))
		}
		const build = "rm -f semaphores.* && make -s CC=gcc CFLAGS='-Wall -Werror' && ./handoff"
		testenv.Contains(t, p.Run("sh", "-c", build), "unnamed POSIX semaphore")
		mac := p.with(testenv.Preload(t, testenv.MacSemInit))
		testenv.Contains(t, mac.Run("sh", "-c", build), "System V semaphore")
		testenv.Contains(t, p.read("semaphores.h"), "unnamed via libc on "+host+"... unsupported (ENOSYS at create) */\n", "\n#define USE_SYSV_SEMAPHORES 1\n")
		p.write("platforms.yaml", "prefer: named\n")
		testenv.Contains(t, mac.Run("sh", "-c", build), " named POSIX semaphore")
	})
}

func TestFormatsForC(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "kit --cgo --target host -o ../kit")
		for _, format := range []string{"header", "sh", "make", "cmake"} {
			out := p.semaconf(0, "probe --format "+format).Stdout
			if fromKit := p.Run("../kit", "--format", format); strings.Count(out, "USE_") != 1 || fromKit != out {
				t.Errorf("semaconf printed\n%s\nand a kit\n%s", out, fromKit)
			}
		}
		p.write("semaphores.cmake", p.semaconf(0, "probe --format cmake").Stdout+`message("${USE_UNNAMED_POSIX_SEMAPHORES} ${SEMAPHORE_LIBS}")`)
		testenv.Contains(t, p.Want(0, testenv.Need(t, "cmake"), "-P", "semaphores.cmake").Stderr, "1 -pthread\n")

		// Whatever a probe prints stays out of what the shell runs.
		hostile := script(t, `case $1 in *named-libc) ;; *) exec "$@";; esac; case $1 in *unnamed*) exec "$@";; esac
			printf '%s\n' 'semaconf-probe port "`+host+`"' 'semaconf-probe step "x\ntouch owned"' 'semaconf-probe detail "\ntouch owned"' 'semaconf-probe verdict "broken"'`)
		testenv.Contains(t, p.Run("sh", "-c", `eval "$(semaconf probe --format sh --exec `+hostile+`)"; echo "$USE_UNNAMED_POSIX_SEMAPHORES $SEMAPHORE_LIBS" owned*`), "1 -pthread owned*\n")

		// Our futex works in all of these, and none of them says what C can use.
		p.semaconf(0, "kit --target host -o ../plain")
		full := testenv.Preload(t, `int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`)
		for _, o := range []testenv.Outcome{
			p.with("CC=false").semaconf(1, "probe --format header"), p.with(full).semaconf(1, "probe --format sh"), p.Want(1, "../plain", "--format=make"),
		} {
			if testenv.Contains(t, o.Stderr, "cannot tell"); o.Stdout != "" {
				t.Errorf("printed %q without an answer", o.Stdout)
			}
		}
		testenv.Contains(t, p.semaconf(2, "probe --format sh --target linux").Stderr, "one port")
	})
}
