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

func TestCTargetIsTheCompilers(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		needArm64(t)
		for _, env := range []string{"CC=gcc -m32", "CFLAGS=-m32"} {
			// Whether there is an answer depends on whether 32-bit libraries are installed.
			o := p.with(env).Try("semaconf", "probe", "--format", "header")
			if said := o.Stdout + o.Stderr; !strings.Contains(said, "linux/386") || strings.Contains(said, host) {
				t.Errorf("with %s, the answer is not about linux/386:\n%s", env, said)
			}
		}
		testenv.Contains(t, p.with("CFLAGS=-mx32").noAnswer(1, "probe --format header"), "a processor that Go has no port for", "--target=all")

		arm := p.with("CC=" + armCC)
		testenv.Contains(t, arm.semaconf(0, "probe --format header").Stdout, "for linux/arm64.", useUnnamed)
		testenv.Contains(t, arm.noAnswer(2, "probe --format header --target host"), "the target is "+host, "builds for linux/arm64")
		testenv.Contains(t, p.with("CC=gcc").noAnswer(2, "probe --format header --target linux/arm64"), "builds for "+host, "CC_FOR_linux_arm64")
		outranked := p.with("CC=false", "CC_FOR_linux_arm64="+armCC)
		testenv.Contains(t, outranked.semaconf(0, "probe --format header --target aarch64-linux-gnu").Stdout, "for linux/arm64.", useUnnamed)
	})
}

func TestCFlagsReachTheProbe(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.write("my libs/shim.c", shimSource)
		p.Run("sh", "-c", "cd 'my libs' && gcc -c -fPIC shim.c && ar rc libshim.a shim.o")
		p.write("inc/rename.h", "#define sem_init failing_init\n")
		p.Run("gcc", "-c", "-fPIC", "-include", "inc/rename.h", "-o", "renamed.o", "my libs/shim.c")
		for _, env := range [][]string{
			{"LDFLAGS='my libs/shim.o'"},
			{"LDFLAGS=-L'my libs'", "LIBS=-lshim"},
			{"CPPFLAGS=-Iinc -include rename.h", "LIBS=renamed.o"},
		} {
			testenv.Contains(t, p.with(env...).semaconf(0, "probe --format header").Stdout, "unsupported (ENOSYS at create)", useSysV)
		}

		// The flags are the same as before, and the library that they name is not.
		p.write("my libs/shim.c", "int unrelated;")
		p.Run("sh", "-c", "cd 'my libs' && gcc -c -fPIC shim.c && ar rc libshim.a shim.o")
		testenv.Contains(t, p.with("LDFLAGS=-L'my libs'", "LIBS=-lshim").semaconf(0, "probe --format header").Stdout, useUnnamed)

		testenv.Contains(t, p.with("LDFLAGS="+sharedShim(t)).semaconf(0, "probe --format header --write").Stdout, useSysV)
		testenv.Contains(t, p.semaconf(0, "table --target host --format header").Stdout, "is probed", useUnnamed)
	})
}

func TestFlagsOfDistributions(t *testing.T) {
	for name, env := range map[string][]string{
		"Debian": {
			"CPPFLAGS=-Wdate-time -D_FORTIFY_SOURCE=2", "LDFLAGS=-Wl,-z,relro -Wl,-z,now",
			"CFLAGS=-g -O2 -ffile-prefix-map=/build=. -fstack-protector-strong -Wformat -Werror=format-security -Wall -Wextra -Werror -std=c89 -pedantic -MMD",
		},
		"LTO":    {"CFLAGS=-O2 -flto", "LDFLAGS=-flto"},
		"static": {"LDFLAGS=-static"},
		"PIE":    {"CFLAGS=-fPIE", "LDFLAGS=-pie -Wl,-z,text"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				before := p.files()
				out := p.with(env...).semaconf(0, "probe --format header").Stdout
				if testenv.Contains(t, out, useUnnamed); strings.Count(out, "... works") != 3 {
					t.Errorf("not every kind works:\n%s", out)
				}
				p.wantFiles(before)
				shim := "LIBS=" + testenv.CompileC(t, shimSource, "-c", "-fPIC")
				testenv.Contains(t, p.with(append(env, shim)...).semaconf(0, "probe --format header").Stdout, useSysV)
			})
		})
	}
}

func TestBadFlagsAreNotANo(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		for env, want := range map[string]string{
			"CFLAGS=-fbogus":              "CFLAGS=-fbogus",
			"LIBS=-lnope":                 "cannot find -lnope",
			"LDFLAGS=-Wl,--wrap=sem_init": "the flags leave one of its functions undefined",
		} {
			name, _, _ := strings.Cut(env, "=")
			testenv.Contains(t, p.with(env).noAnswer(1, "probe --format header"), "cannot tell", name+"=", want)
		}
		testenv.Contains(t, p.with(`CFLAGS=-DNAME="open`).noAnswer(2, "probe --format header"), "CFLAGS", "quote")
	})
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

func TestTableForCGoesByTheLock(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		needArm64(t)
		p.with(testenv.Preload(t, testenv.MacSemInit)).semaconf(0, "probe --write")
		p.wantRow(host, "unnamed futex probed")
		testenv.Contains(t, p.semaconf(0, "table --target host --format header").Stdout, "Passed over: unnamed", "is probed", useSysV)
		p.with("CC="+armCC).semaconf(0, "probe --format make --write")
		testenv.Contains(t, p.semaconf(0, "table --target linux/arm64 --format cmake").Stdout, "is emulated", "set(USE_UNNAMED_POSIX_SEMAPHORES 1)")

		// The two processors now differ, and the one header serves both.
		p.write("semaphores.h", p.semaconf(0, "table --target all --format header").Stdout)
		testenv.Contains(t, p.Run("gcc", "-E", "-dM", "semaphores.h"), useSysV)
		testenv.Contains(t, p.Run(armCC, "-E", "-dM", "semaphores.h"), useUnnamed)
	})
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

func TestTripletsNameTargets(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", "targets: [aarch64-linux-gnu]\nplatforms:\n  aarch64-unknown-linux-musl:\n    require: sysv\n")
	p.semaconf(0, "generate")
	p.wantRow("linux/arm64", "sysv syscall assumed")
	testenv.Contains(t, p.semaconf(0, "explain x86_64-w64-mingw32").Stdout, "windows/amd64")
	p.semaconf(0, "generate --target arm64-apple-darwin23")
	testenv.Contains(t, p.read("semaconf.lock"), "darwin/arm64")
}
