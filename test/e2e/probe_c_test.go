//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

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
		full := testenv.Preload(t, `int sem_init(sem_t *s, int p, unsigned n) { errno = ENOSPC; return -1; }`)
		for _, o := range []testenv.Outcome{
			p.with("CC=false").semaconf(1, "probe --format header"), p.with(full).semaconf(1, "probe --format sh"), p.Want(1, hostKit(t), "--format=make"),
		} {
			if testenv.Contains(t, o.Stderr, "cannot tell"); o.Stdout != "" {
				t.Errorf("printed %q without an answer", o.Stdout)
			}
		}
		testenv.Contains(t, p.semaconf(2, "probe --format sh --target linux").Stderr, "one port")
	})
}

const (
	useUnnamed = "\n#define USE_UNNAMED_POSIX_SEMAPHORES 1\n"
	useNamed   = "\n#define USE_NAMED_POSIX_SEMAPHORES 1\n"
	useSysV    = "\n#define USE_SYSV_SEMAPHORES 1\n"
)

// noAnswer runs a command that must print no choice, and returns its complaint.
func (p project) noAnswer(status int, args string) string {
	p.T.Helper()
	o := p.semaconf(status, args)
	if o.Stdout != "" {
		p.T.Errorf("semaconf %s printed %q without an answer", args, o.Stdout)
	}
	return strings.Join(strings.Fields(o.Stderr), " ")
}

func TestTableAnswersWithNoRunner(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// Nothing but semaconf is left, so there is no Go, compiler or emulator.
	bare := p.with("PATH=" + filepath.Join(os.Getenv(sharedEnv), "bin"))
	for target, want := range map[string]string{"windows/amd64": "WIN32", "darwin/arm64": "SYSV", "aarch64-linux-gnu": "UNNAMED_POSIX"} {
		_, suggested, _ := strings.Cut(bare.noAnswer(1, "probe --format sh --target "+target), "run: semaconf ")
		testenv.Contains(t, bare.semaconf(0, suggested).Stdout, "is assumed", "\nUSE_"+want+"_SEMAPHORES=1\n")
	}
	_, suggested, _ := strings.Cut(bare.noAnswer(1, "probe --format make --target freebsd/amd64 --require named"), "run: semaconf ")
	testenv.Contains(t, bare.semaconf(0, suggested).Stdout, "\nUSE_NAMED_POSIX_SEMAPHORES = 1\n")

	testenv.Contains(t, bare.noAnswer(1, "table --format header --target js/wasm"), "no kind of semaphore")
	testenv.Contains(t, bare.noAnswer(1, "table --format header --target darwin/arm64 --require unnamed"), "darwin/arm64", "unnamed")
	testenv.Contains(t, bare.noAnswer(2, "table --format cmake --target linux"), "one port", "--format header")
	testenv.Contains(t, bare.noAnswer(2, "table --format sh --target m68k-linux-gnu"), "m68k-linux-gnu")
}

func TestPackagerChoosesAKind(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		for flags, want := range map[string]string{"": "UNNAMED_POSIX", "--require sysv": "SYSV", "--prefer named": "NAMED_POSIX"} {
			// PostgreSQL's configure is another process, so the variable must be exported.
			if got := p.Run("sh", "-c", `eval "$(semaconf probe --format sh `+flags+`)"; printenv PREFERRED_SEMAPHORES`); got != want+"\n" {
				t.Errorf("with %q, PREFERRED_SEMAPHORES is %q, want %s", flags, got, want)
			}
		}
		mac := p.with(testenv.Preload(t, testenv.MacSemInit))
		testenv.Contains(t, mac.semaconf(0, "probe --format header --prefer unnamed,named").Stdout, useNamed)
		testenv.Contains(t, mac.noAnswer(1, "probe --format header --require unnamed"), "ENOSYS")
		noNames := p.with(testenv.Preload(t, `sem_t *sem_open(const char *name, int flags, ...) { errno = ENOSYS; return SEM_FAILED; }`))
		testenv.Contains(t, noNames.semaconf(1, "probe --require named").Stderr, "--require named")
		noNames.semaconf(0, "probe --require sysv")
	})
}
