//go:build linux && wide

package c

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

const (
	ppcCC     = "powerpc-linux-gnu-gcc"
	ppcRunner = "qemu-ppc -L /usr/powerpc-linux-gnu"
)

// A request is what a packager asks of a build.
type request struct {
	kind, runner, sysroot string
	ppc                   bool
}

// A buildSystem gives the line of shell that configures a project, or does so again, and builds ./handoff.
type buildSystem struct {
	needs []string
	line  func(project, request) string
}

var buildSystems = map[string]buildSystem{
	"make": {[]string{"make"}, makeLine("make")},
	// It may count only whole seconds, and its own defaults may outrank the environment.
	"bmake": {[]string{"bmake"}, makeLine(`rm -f handoff && bmake LDFLAGS="$LDFLAGS"`)},
	"autoconf": {[]string{"make", "autoconf"}, func(_ project, r request) string {
		return "cd autoconf && { [ -f configure ] || autoconf; } && ./configure -C" + option(" --with-semaphores=%s", r.kind) + option(" SEMAPHORES_RUNNER='%s'", r.runner) +
			option(" CPPFLAGS=--sysroot=%s", r.sysroot) + r.cross(" --host=powerpc-linux-gnu") + " && make && cp handoff .."
	}},
	"cmake": {[]string{"make", "cmake"}, func(_ project, r request) string {
		return "cmake -B build -DSEMAPHORES=" + r.kind + option(" -DCMAKE_CROSSCOMPILING_EMULATOR='%s'", strings.ReplaceAll(r.runner, " ", ";")) +
			option(" -DCMAKE_SYSROOT=%s", r.sysroot) + r.cross(" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="+ppcCC) + " && cmake --build build && cp build/handoff ."
	}},
	"meson": {[]string{"meson", "ninja"}, func(p project, r request) string {
		p.write("machine.ini", "[properties]\nsemaphores = '"+r.kind+"'\n[binaries]\n"+option("c = ['cc', '--sysroot=%s']\n", r.sysroot)+
			option("exe_wrapper = ['%s']\n", strings.ReplaceAll(r.runner, " ", "', '"))+
			r.cross("c = '"+ppcCC+"'\n[host_machine]\nsystem = 'linux'\ncpu_family = 'ppc'\ncpu = 'ppc'\nendian = 'big'\n"))
		how := "--native-file machine.ini"
		if _, err := os.Stat(p.path("build/build.ninja")); err == nil {
			how = "--reconfigure"
		} else if r.ppc {
			how = "--cross-file machine.ini"
		}
		return "meson setup build " + how + " && ninja -C build && cp build/handoff ."
	}},
}

func makeLine(program string) func(project, request) string {
	return func(_ project, r request) string {
		return program + option(" SEMAPHORES=%s", r.kind) + option(" SEMAPHORES_RUNNER='%s'", r.runner) + option(" CPPFLAGS=--sysroot=%s", r.sysroot) + r.cross(" CC="+ppcCC)
	}
}

func option(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func (r request) cross(words string) string {
	if !r.ppc {
		return ""
	}
	return words
}

// A build is a project that takes only the choice, in a folder whose name has a space, on a machine with no semaconf.
// Its build files are revision 4's, whose lines must go on working.
type build struct {
	project
	system string
}

func newBuild(p project, system string) build {
	for _, program := range buildSystems[system].needs {
		testenv.Need(p.T, program)
	}
	p.Dir = p.path("my project")
	p.copyFolder("semaphores")
	for _, name := range strings.Fields("Makefile CMakeLists.txt meson.build autoconf/configure.ac autoconf/Makefile.in") {
		p.write(name, testenv.Read(p.T, filepath.Join("testdata", "revision4", name)))
	}
	p.write("handoff.c", testenv.Read(p.T, "testdata/handoff.c"))
	return build{p.with(pathWithout("go", "semaconf")), system}
}

func eachBuild(t *testing.T, body func(t *testing.T, b build)) {
	t.Parallel()
	for system := range buildSystems {
		t.Run(system, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) { body(t, newBuild(p, system)) })
		})
	}
}

func (b build) try(r request) (said string, ok bool) {
	o := b.Try("sh", "-c", "exec 2>&1; unset CC; "+buildSystems[b.system].line(b.project, r))
	return oneLine(o.Stdout), o.Status == 0
}

// want builds the project, which must say all of says, and runs it, which must use the kind.
func (b build) want(r request, kind string, says ...string) {
	b.T.Helper()
	said, ok := b.try(r)
	if !ok {
		b.T.Fatalf("the build with %+v failed: %s", r, said)
	}
	if testenv.Contains(b.T, said, says...); b.T.Failed() {
		b.T.FailNow()
	}
	// With the wrong kind, it may never be woken.
	testenv.Contains(b.T, b.Run("sh", "-c", "timeout 60 "+r.cross(ppcRunner)+" ./handoff"), "one "+kind)
}

func (b build) wantFailure(r request, says ...string) {
	b.T.Helper()
	said, ok := b.try(r)
	if testenv.Contains(b.T, said, says...); ok {
		b.T.Errorf("the build with %+v passed: %s", r, said)
	}
}

// withFault links a sem_init that has the fault which FAULT names when it runs. So the fault
// can change while the flags do not, and it spares Meson's Python, which calls sem_init too.
func (b build) withFault(t *testing.T, fault string) build {
	library := testenv.BuildOnce(t, "fault", "libfault.so", func(path string) {
		b.Run("cp", strings.TrimPrefix(testenv.Preload(t, `#include <stdlib.h>
#include <string.h>
int sem_init(sem_t *s, int shared, unsigned n) {
	const char *fault = getenv("FAULT");
	if (strcmp(fault, "ENOSYS") == 0) { errno = ENOSYS; return -1; }
	if (strcmp(fault, "ENOSPC") == 0 && strstr(program_invocation_short_name, "handoff") == NULL) { errno = ENOSPC; return -1; }
	return ((int (*)(sem_t *, int, unsigned))dlsym(RTLD_NEXT, "sem_init"))(s, shared && strcmp(fault, "private") != 0, n);
}`), "LD_PRELOAD="), path)
	})
	return build{b.with("LDFLAGS=-Wl,--no-as-needed "+library, "FAULT="+fault), b.system}
}

func TestWideBuildsKeepOnlyFirmAnswers(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		b.withFault(t, "ENOSPC").want(request{}, "unnamed", " unnamed (assumed)")
		b.withFault(t, "ENOSYS").want(request{}, "System V", " sysv (probed)")
		kept := "System V"
		if b.system == "meson" { // Meson keeps the result of no run.
			kept = "unnamed"
		}
		b.withFault(t, "none").want(request{}, kept)
	})
}

func TestWideBuildsLetAPackagerInsist(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		b = b.withFault(t, "none")
		b.want(request{kind: "named"}, "named", " named (probed)")
		b.withFault(t, "ENOSYS").wantFailure(request{kind: "unnamed"}, "kind of semaphore that is allowed works here", "unnamed: no (ENOSYS at create)")
		b.wantFailure(request{kind: "posix"}, `kind of semaphore "posix"; the kinds are`)
		b.want(request{}, "unnamed", " unnamed (probed)")
	})
}

func TestWideBuildsSeeThatNothingIsShared(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) { b.withFault(t, "private").want(request{}, "System V", " sysv (probed)") })
}

// System V is only short of room, which is this machine's state. So the program is built for it.
func TestWideBuildsNeverChooseAKindThatFailed(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		b = b.withFault(t, "ENOSYS")
		testenv.SetSysVLimits(t, "60 60 100 0")
		said, _ := b.try(request{})
		testenv.Contains(t, said, " sysv (assumed)")
		testenv.SetSysVLimits(t, "60 60 100 1")
		testenv.Contains(t, b.Run("./handoff"), "one System V")
	})
}

func TestWideBuildsForPowerPC(t *testing.T) {
	t.Parallel()
	testenv.Need(t, ppcCC)
	testenv.Need(t, "qemu-ppc")
	for evidence, runner := range map[string]string{"emulated": ppcRunner, "assumed": ""} {
		t.Run(evidence, func(t *testing.T) {
			eachBuild(t, func(_ *testing.T, b build) {
				b.want(request{ppc: true, runner: runner}, "unnamed", " unnamed ("+evidence+")")
			})
		})
	}
}

// In this sysroot sem_init fails, but only if a flag with a space in it arrives whole.
// The probe has a padded struct, and handoff.c has none.
func TestWideBuildsUseTheirOwnFlags(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		sysroot := t.TempDir()
		b.Run("sh", "-c", `cd "$0" && mkdir -p usr/include && ln -s /lib* . && ln -s /usr/lib* usr && ln -s /usr/include/* usr/include && rm usr/include/semaphore.h`, sysroot)
		testenv.Write(t, filepath.Join(sysroot, "usr/include/semaphore.h"),
			"#include \"/usr/include/semaphore.h\"\n#include <errno.h>\n#if SUM == 3\n#define sem_init(s, p, n) (errno = ENOSYS, -1)\n#endif\n")
		sum := "'-DSUM=1 + 2'"
		if b.system == "autoconf" { // Its own checks split flags at every space.
			sum = "-DSUM=3"
		}
		b.project = b.with("CFLAGS=-Wall -Wpadded -Werror " + sum)
		b.want(request{sysroot: sysroot}, "System V", " sysv (probed)")
	})
}

func TestWideTheExampleServes(t *testing.T) {
	t.Parallel()
	const want = `started 3 workers
2 squared is 4
3 squared is 9
a worker died; stopping the others and resetting the semaphore
started 3 workers
4 squared is 16
5 squared is 25
`
	for system, c := range map[string]struct{ line, program string }{
		"make":     {"make SEMAPHORES=sysv", "./server"},
		"autoconf": {"cd autoconf && autoconf && ./configure --with-semaphores=named && make", "autoconf/server"},
		"cmake":    {"cmake -B build && cmake --build build", "build/server"},
		"meson":    {"meson setup build --fatal-meson-warnings && ninja -C build", "build/server"},
	} {
		t.Run(system, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				for _, program := range buildSystems[system].needs {
					testenv.Need(t, program)
				}
				p.copyFolder("semaphores")
				for name := range strings.FieldsSeq("server.c Makefile CMakeLists.txt meson.build meson_options.txt autoconf/configure.ac autoconf/Makefile.in") {
					p.write(name, testenv.Read(t, filepath.Join(example, name)))
				}
				p.with(pathWithout("go", "semaconf"), "CFLAGS=-std=c99 -Wall -Wextra -pedantic -Werror").script(c.line)
				temporary := t.TempDir()
				if o := p.with("TMPDIR="+temporary).Want(0, "timeout", "60", c.program); o.Stdout != want || o.Stderr != "" {
					t.Errorf("the server printed:\n%s%s", o.Stdout, o.Stderr)
				}
				testenv.Must(t, os.Remove(temporary)) // This fails unless it is empty.
			})
		})
	}
}

func TestWideOnlyTheChoiceCompilesNothingMore(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		b.want(request{}, "unnamed")
		if found := b.Run("find", ".", "-name", "*sema_impl*.o"); found != "" || strings.Contains(b.read("handoff"), "semaconf_create") {
			t.Errorf("sema_impl.c was compiled or linked: %s", found)
		}
	})
}

// The project adds arguments after the folder, which Meson would refuse if the folder had a target.
func TestWideMesonProbesAgainWhenTheCodeChanges(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		b := newBuild(p, "meson")
		b.write("meson.build", strings.Replace(b.read("meson.build"), "executable", "add_project_arguments('-DLATE', language: 'c')\nexecutable", 1))
		b.want(request{}, "unnamed")
		b.write("semaphores/sema_impl.c", strings.Replace(b.read("semaphores/sema_impl.c"), "if (sem_init(", "if (refuse(ENOSYS) || sem_init(", 1))
		testenv.Contains(t, b.script("ninja -C build\nbuild/handoff"), "one System V")
	})
}

func TestWideCMakeWithOnlyCXX(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "g++")
		b := newBuild(p, "cmake").withFault(t, "ENOSYS")
		b.write("CMakeLists.txt", strings.NewReplacer("handoff C)", "handoff CXX)", "handoff.c", "main.cpp").Replace(b.read("CMakeLists.txt")))
		b.write("main.cpp", "#include <cstdio>\n#include \"semaphores.h\"\nint main() { std::printf(\"one %d\", USE_SYSV_SEMAPHORES); }\n")
		b.want(request{}, "1", " sysv (probed)")

		b.write("CMakeLists.txt", strings.Replace(b.read("CMakeLists.txt"), "semaconf::semaphores", "semaconf::sema", 1))
		b.write("main.cpp", "#include <cstdio>\n#include \"sema.h\"\nint main() { std::printf(\"one %d\", semaconf_len(0)); }\n")
		b.want(request{}, "-1")
		b.write("semaphores/sema_impl.c", strings.Replace(b.read("semaphores/sema_impl.c"), "set->len : refuse(EINVAL)", "set->len : 77", 1))
		testenv.Contains(t, b.script("cmake --build build\nbuild/handoff"), "Checking whether sysv", "one 77")
	})
}

func TestWideAclocal(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "aclocal")
		b := newBuild(p, "autoconf")
		configure := func(status int, macro, include string) string {
			b.write("configure.ac", "AC_INIT([app], [1])\n"+macro+"\nAC_CHECK_FUNCS([fork])\nAC_CONFIG_HEADERS([config.h])\nAC_OUTPUT\n")
			return oneLine(b.Want(status, "sh", "-c", "exec 2>&1; aclocal --force "+include+" && autoconf -f && autoheader -f && mkdir -p out && cd out && ../configure").Stdout)
		}
		testenv.Contains(t, configure(0, "SEMACONF_SEMAPHORES", "-I semaphores"), " unnamed (probed)")
		testenv.Contains(t, b.read("out/config.h"), useUnnamed, "#define HAVE_FORK 1")

		b.write("m4/semaphores.m4", b.read("semaphores/semaphores.m4"))
		testenv.Contains(t, configure(1, "SEMACONF_SEMAPHORES", "-I m4"), "SEMACONF_SEMAPHORES([DIR])")
		testenv.Contains(t, configure(0, "SEMACONF_SEMAPHORES([semaphores])", "-I m4"), " unnamed (probed)")
	})
}

// The header's comment, the order and the link flags all come from the settings.
func TestWideSettingsReachEachBuild(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		b.write("semaphores/platforms.yaml", `prefer: [named]
platforms:
  linux:
    link: [-pthread, -lrt]
header: |
  */ #error /* ??/
  [[ $(touch owned) AC_MSG_ERROR([text]) m4_exit(1) ' " ''' \
  [=[ message(FATAL_ERROR text)

  dnl ]) @0@ @CC@SEMAPHORE_MACRO@ \
`)
		b.semaconf(0, "generate --out semaphores")
		b.project = b.with("CFLAGS=-Wall -Wtrigraphs -Werror")
		b.want(request{}, "named", " named (probed)")
		b.Run("grep", "-r", "--include=semaphores.env", "--include=Makefile", "--include=link.txt", "--include=build.ninja", "-e", "-lrt", ".")
		if found := b.Run("find", ".", "-name", "owned"); found != "" {
			t.Errorf("the header was run, and made %s", found)
		}
	})
}
