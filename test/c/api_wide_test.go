//go:build linux && wide

package c

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideConformance(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cc, runner string }{
		"musl":              {"musl-gcc -O2 -static", ""},
		"polling":           {"gcc -O2 -DSEMACONF_POLL", ""},
		"32-bit big-endian": {"powerpc-linux-gnu-gcc -O2 -static", "qemu-ppc"},
		"address sanitizer": {"clang -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all", "setarch -R"},
		"thread sanitizer":  {"clang -g -O1 -fsanitize=thread", "setarch -R"}, // The sanitizers need their own layout of memory.
	} {
		for _, kind := range unixKinds {
			t.Run(name+"/"+kind, func(t *testing.T) {
				probing(t, func(t *testing.T, p project) {
					command := append(strings.Fields(c.runner), buildSuite(t, kind, c.cc))
					testenv.Need(t, command[0])
					p.wantPassed(command...)
				})
			})
		}
	}
}

func TestWideConformanceUnderWine(t *testing.T) {
	t.Parallel()
	wine := testenv.Wine(t)
	for _, flags := range []string{"", "-DSEMACONF_POLL"} {
		newProject(t).with(wine...).wantPassed("wine", buildSuite(t, "win32", "x86_64-w64-mingw32-gcc -O2 "+flags))
	}
}

func TestWideConformanceWithinLimits(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		sysv := buildSuite(t, "sysv", "gcc -O2 -DSEMACONF_POLL") // OpenBSD has no semtimedop.
		testenv.SetSysVLimits(t, "60 60 100 10")                 // These are its limits.
		p.wantPassed(sysv)
		p.wantPassed(sysv, "key-taken")
		p.wantPassed(sysv, "SEMMNS")
		testenv.SetSysVLimits(t, "60 160 100 10") // A set that is longer than SEMMSL cannot fit until SEMMNS has been raised.
		p.wantPassed(sysv, "long-set")
		testenv.SetSysVLimits(t, "0 0 0 0")
		p.wantPassed(sysv, "SEMMSL")
		p.wantPassed(sysv, "ulimit -n")

		named, unnamed := buildSuite(t, "named", "gcc"), buildSuite(t, "unnamed", "gcc")
		p.wantPassed(named, "long-set")
		p.wantPassed(unnamed, "long-set")
		testenv.Mount(t, "/dev/shm", 0, "size=16k")
		p.wantPassed(named, "/dev/shm")
		if left, _ := os.ReadDir("/dev/shm"); len(left) > 0 {
			t.Errorf("left in /dev/shm: %v", left)
		}
		testenv.Mount(t, p.Dir, 0, "size=8k")
		p.wantPassed(unnamed, "file system")
	})
}

// The probe includes sema_impl.c, so TestWideProbeCompilesCleanly has the host's compilers and every dialect.
func TestWideImplementationCompilesForOtherSystems(t *testing.T) {
	t.Parallel()
	zig := testenv.Need(t, "zig") + " cc -target "
	for compiler, kinds := range map[string][]string{
		zig + "aarch64-macos": unixKinds, zig + "x86_64-freebsd": unixKinds, zig + "x86_64-netbsd": unixKinds, "x86_64-w64-mingw32-gcc -O2": {"win32"},
		zig + "x86_64-windows-gnu": {"win32"},
	} {
		p := newProject(t)
		testenv.Need(t, strings.Fields(compiler)[0])
		for _, kind := range kinds {
			for _, dialect := range []string{"-std=c89 -D_POSIX_C_SOURCE=1", "-std=c2x -D_XOPEN_SOURCE=500 -DSEMACONF_POLL"} {
				p.Run(slices.Concat(strings.Fields(compiler+" "+dialect), strings.Fields("-Wall -Wextra -pedantic -Werror -DSEMACONF_NO_CONFIG -c -o out.o"),
					[]string{"-D" + cformat.Macro(kind), filepath.Join(example, "semaphores", "sema_impl.c")})...)
			}
		}
	}
}

// A header that C++ reads without extern "C" would compile, and then fail to link.
func TestWideHeaderServesCxx(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		folder := filepath.Join(example, "semaphores")
		p.write("main.cpp", "#include \"sema.h\"\nint main() { return semaconf_remove(\"none\") == -1 ? 0 : 1; }\n")
		p.Run("gcc", "-DSEMACONF_NO_CONFIG", "-DUSE_SYSV_SEMAPHORES", "-c", folder+"/sema_impl.c")
		p.Run(testenv.Need(t, "g++"), "-std=c++98", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", folder, "main.cpp", "sema_impl.o")
		p.Run("./a.out")
	})
}
