//go:build linux

package c

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestFormatsForC(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.write("semaphores.cmake", p.semaconf(0, "probe --format cmake").Stdout+`message("${USE_UNNAMED_POSIX_SEMAPHORES} ${SEMAPHORE_LIBS}")`)
		testenv.Contains(t, p.Want(0, testenv.Need(t, "cmake"), "-P", "semaphores.cmake").Stderr, "1 -pthread\n")

		// Whatever a probe prints stays out of what the shell runs.
		hostile := p.write("hostile", `#!/bin/sh
			case $1 in *probe-named) ;; *) exec "$@";; esac
			printf '%s\n' 'semaconf-probe port "c"' 'semaconf-probe step "x\ntouch owned"' 'semaconf-probe detail "\ntouch owned"' 'semaconf-probe verdict "broken"'`)
		testenv.Contains(t, p.semaconf(0, "probe --format sh --exec "+hostile).Stdout, "broken")
		testenv.Contains(t, p.Run("sh", "-c", `eval "$(semaconf probe --format sh --exec `+hostile+`)"; echo "$USE_UNNAMED_POSIX_SEMAPHORES $SEMAPHORE_LIBS" owned*`), "1 -pthread owned*\n")

		full := testenv.Preload(t, `int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`)
		for _, env := range []string{"CC=false", full} {
			testenv.Contains(t, p.with(env).noAnswer(1, "probe --format sh"), "cannot tell")
		}
		testenv.Contains(t, p.semaconf(2, "probe --format sh --target linux").Stderr, "one port")
	})
}

func TestTableAnswersWithNoRunner(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// Nothing but semaconf is left, so there is no Go, compiler or emulator.
	bare := p.withOnlySemaconf()
	for target, want := range map[string]string{"windows/amd64": "WIN32", "darwin/arm64": "SYSV", "aarch64-linux-gnu": "UNNAMED_POSIX"} {
		_, suggested, _ := strings.Cut(bare.noAnswer(1, "probe --format sh --target "+target), "run: semaconf ")
		testenv.Contains(t, bare.semaconf(0, suggested).Stdout, "is assumed", "\nUSE_"+want+"_SEMAPHORES=1\n")
	}
	_, suggested, _ := strings.Cut(bare.noAnswer(1, "probe --format make --target freebsd/amd64 --require named"), "run: semaconf ")
	testenv.Contains(t, bare.semaconf(0, suggested).Stdout, "\nUSE_NAMED_POSIX_SEMAPHORES = 1\n")

	testenv.Contains(t, bare.noAnswer(1, "table --format header --target js/wasm"), "no kind of semaphore")
	testenv.Contains(t, bare.noAnswer(1, "table --format header --target darwin/arm64 --require unnamed"), "darwin/arm64", "unnamed")
	testenv.Contains(t, bare.noAnswer(2, "table --format cmake --target linux"), "one port", "--format header")
	testenv.Contains(t, bare.noAnswer(2, "table --format sh --target m68k-nosuch"), "m68k-nosuch")
}

func TestTableForTargetsThatGoLacks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for target, want := range map[string][2]string{
		"sparc64-linux-gnu":         {"linux/sparc64", useUnnamed},
		"powerpc-linux-gnu":         {"linux/ppc", useUnnamed},
		"riscv32-unknown-linux-gnu": {"linux/riscv32", useUnnamed},
		"x86_64-linux-gnux32":       {"linux/x32", useUnnamed},
		"hppa-linux-gnu":            {"linux/other", useUnnamed},
		"powerpc-ibm-aix7.2":        {"aix/ppc", useSysV},
		"x86_64-pc-cygwin":          {"cygwin/amd64", useUnnamed},
		"i686-gnu":                  {"hurd/386", useUnnamed},
		"arm64-apple-tvos":          {"ios/arm64", useNamed},
		"arm64_32-apple-watchos":    {"ios/other", useNamed},
	} {
		for _, name := range []string{target, want[0]} {
			testenv.Contains(t, p.semaconf(0, "table --format header --target "+name).Stdout, "for "+want[0]+".", want[1])
		}
	}
	testenv.Contains(t, p.noAnswer(1, "table --format sh --target hurd --require sysv"), "unsupported")
}
