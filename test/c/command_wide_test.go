//go:build linux && wide

package c

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

const armCC = "aarch64-linux-gnu-gcc"

func needArm64(t *testing.T) {
	testenv.Need(t, armCC)
	testenv.Need(t, "qemu-aarch64")
}

// shimSource is a sem_init that links and always fails, as macOS's does.
const shimSource = "#include <errno.h>\n#include <semaphore.h>\n" + testenv.MacSemInit

// sharedShim returns link flags that put shimSource before the C library.
func sharedShim(t *testing.T) string {
	return "-Wl,--no-as-needed " + testenv.CompileC(t, shimSource, "-shared", "-fPIC")
}

func TestWideCTargetIsTheCompilers(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		needArm64(t)
		for _, env := range []string{"CC=gcc -m32", "CFLAGS=-m32", "CFLAGS=-mx32"} {
			want := "linux/386"
			if strings.HasSuffix(env, "x32") {
				want = "linux/x32"
			}
			// Whether there is an answer depends on whether 32-bit libraries are installed.
			o := p.with(env).Try("semaconf", "probe", "--format", "header")
			if said := o.Stdout + o.Stderr; !strings.Contains(said, want) || strings.Contains(said, host) {
				t.Errorf("with %s, the answer is not about %s:\n%s", env, want, said)
			}
		}
		testenv.Need(t, "qemu-ppc")
		testenv.Contains(t, p.with("CC="+testenv.Need(t, ppcCC)).semaconf(0, "probe --format header").Stdout, "linux/ppc... works (emulated by qemu-ppc)", useUnnamed)

		arm := p.with("CC=" + armCC)
		testenv.Contains(t, arm.semaconf(0, "probe --format header").Stdout, "for linux/arm64.", useUnnamed)
		testenv.Contains(t, arm.noAnswer(2, "probe --format header --target host"), "the target is "+host, "builds for linux/arm64")
		testenv.Contains(t, p.with("CC=gcc").noAnswer(2, "probe --format header --target linux/arm64"), "builds for "+host, "CC_FOR_linux_arm64")
		outranked := p.with("CC=false", "CC_FOR_linux_arm64="+armCC)
		testenv.Contains(t, outranked.semaconf(0, "probe --format header --target aarch64-linux-gnu").Stdout, "for linux/arm64.", useUnnamed)
	})
}

func TestWideCFlagsReachTheProbe(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.write("my libs/shim.c", shimSource)
		p.Run("sh", "-c", "cd 'my libs' && gcc -c -fPIC shim.c && ar rc libshim.a shim.o")
		p.write("inc/rename.h", "#define sem_init failing_init\n")
		p.Run("gcc", "-c", "-fPIC", "-include", "inc/rename.h", "-o", "renamed.o", "my libs/shim.c")
		p.write("tools/cc", "#!/bin/sh\nexec gcc \"$@\" 'my libs/shim.o'\n")
		for _, env := range [][]string{
			{"LDFLAGS='my libs/shim.o'"},
			{"LDFLAGS=-L'my libs'", "LIBS=-lshim"},
			{"CPPFLAGS=-Iinc -include rename.h", "LIBS=renamed.o"},
			{"CPPFLAGS=-I../project/inc -include rename.h", "LIBS=inc/../renamed.o"},
			{"CC=./tools/cc"},
		} {
			testenv.Contains(t, p.with(env...).semaconf(0, "probe --format header").Stdout, "unsupported (ENOSYS at create)", useSysV)
		}

		// The flags are the same as before, and the library that they name is not.
		p.write("my libs/shim.c", "int unrelated;")
		p.Run("sh", "-c", "cd 'my libs' && gcc -c -fPIC shim.c && ar rc libshim.a shim.o")
		testenv.Contains(t, p.with("LDFLAGS=-L'my libs'", "LIBS=-lshim").semaconf(0, "probe --format header").Stdout, useUnnamed)

		testenv.Contains(t, p.withGo().with("LDFLAGS="+sharedShim(t)).semaconf(0, "probe --format header --write").Stdout, useSysV)
		testenv.Contains(t, p.semaconf(0, "table --target host --format header").Stdout, "is probed", useUnnamed)
	})
}

func TestWideFlagsOfDistributions(t *testing.T) {
	t.Parallel()
	for name, env := range map[string][]string{
		"Debian": {
			"CPPFLAGS=-Wdate-time -D_FORTIFY_SOURCE=2", "LDFLAGS=-Wl,-z,relro -Wl,-z,now",
			"CFLAGS=-g -O2 -ffile-prefix-map=/build=. -fstack-protector-strong -Wformat -Werror=format-security -Wall -Wextra -Werror -std=c89 -pedantic -MMD",
		},
		"LTO":            {"CFLAGS=-O2 -flto", "LDFLAGS=-flto"},
		"static":         {"LDFLAGS=-static"},
		"PIE":            {"CFLAGS=-fPIE", "LDFLAGS=-pie -Wl,-z,text"},
		"lld":            {"LDFLAGS=-fuse-ld=lld"},
		"C++":            {"CC=g++"},
		"a map":          {"LDFLAGS=-Xlinker -Map=out.map -static"},
		"maps elsewhere": {"CFLAGS=-MMD -MF sub/new.d --coverage", "LDFLAGS=-Wl,-Map=../project/sub/out.map"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				if program := map[string]string{"lld": "ld.lld", "C++": "g++"}[name]; program != "" {
					testenv.Need(t, program)
				}
				p.write("out.map", "the project's own")
				p.write("sub/out.map", "the project's own")
				before := p.files()
				out := p.with(env...).semaconf(0, "probe --format header").Stdout
				if testenv.Contains(t, out, useUnnamed); strings.Count(out, "... works") != 3 {
					t.Errorf("not every kind works:\n%s", out)
				}
				testenv.WantFiles(t, p.Dir, before)
				shim := "LIBS=" + testenv.CompileC(t, shimSource, "-c", "-fPIC")
				testenv.Contains(t, p.with(append(env, shim)...).semaconf(0, "probe --format header").Stdout, useSysV)
			})
		})
	}
}

func TestWideBadFlagsAreNotANo(t *testing.T) {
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

func TestWideTableForCGoesByTheLock(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		needArm64(t)
		p = p.withGo()
		p.with(testenv.Preload(t, testenv.MacSemInit)).semaconf(0, "probe --write")
		testenv.Contains(t, testenv.Row(t, p.semaconf(0, "table --format json").Stdout, host), "unnamed futex probed")
		testenv.Contains(t, p.semaconf(0, "table --target host --format header").Stdout, "Passed over: unnamed", "is probed", useSysV)
		p.with("CC="+armCC).semaconf(0, "probe --format make --write")
		testenv.Contains(t, p.semaconf(0, "table --target linux/arm64 --format cmake").Stdout, "is emulated", "set(USE_UNNAMED_POSIX_SEMAPHORES 1)")

		// The two processors now differ, and the one header serves both.
		p.write("semaphores.h", p.semaconf(0, "table --target all --format header").Stdout)
		testenv.Contains(t, p.Run("gcc", "-E", "-dM", "semaphores.h"), useSysV)
		testenv.Contains(t, p.Run(armCC, "-E", "-dM", "semaphores.h"), useUnnamed)
	})
}

func TestWidePackagerChoosesAKind(t *testing.T) {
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
	})
}

func TestWideKitsAnswerForC(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.withGo().semaconf(0, "kit --cgo --target host -o kit")
		for _, format := range []string{"header", "sh", "make", "cmake"} {
			out := p.semaconf(0, "probe --format "+format).Stdout
			if fromKit := p.Run("./kit", "--format", format); strings.Count(out, "USE_") != 1 || fromKit != out {
				t.Errorf("semaconf printed\n%s\nand a kit\n%s", out, fromKit)
			}
		}

		// Our futex works in a kit with no cgo, and does not say what C can use.
		p.withGo().semaconf(0, "kit --target host -o plain")
		o := p.Want(1, "./plain", "--format=make")
		if testenv.Contains(t, o.Stderr, "cannot tell"); o.Stdout != "" {
			t.Errorf("printed %q without an answer", o.Stdout)
		}
	})
}

func TestWideRequireNeedsAPass(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		noNames := p.withGo().with(testenv.Preload(t, `sem_t *sem_open(const char *name, int flags, ...) { errno = ENOSYS; return SEM_FAILED; }`))
		testenv.Contains(t, noNames.semaconf(1, "probe --require named").Stderr, "--require named")
		noNames.semaconf(0, "probe --require sysv")
	})
}
