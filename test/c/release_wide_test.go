//go:build linux && wide

package c

import (
	"os"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// script runs lines of shell, each of which must succeed, and returns all that they print.
func (p project) script(lines string) string {
	p.T.Helper()
	return p.Run("sh", "-e", "-c", "exec 2>&1\n"+lines)
}

func (p project) copyLibrary(name string) {
	testenv.Must(p.T, os.CopyFS(p.path(name), os.DirFS("testdata/library")))
	p.copyFolder(name + "/semaphores")
}

// With only the installed files, the program must see System V, where the default would give 32 bytes.
func TestWideALibraryIsReleased(t *testing.T) {
	t.Parallel()
	const byHand = `
		cc -I$PREFIX/include user/user.c -o shared -L$PREFIX/lib -lgate -Wl,-rpath,$PREFIX/lib
		cc -I$PREFIX/include user/user.c -o static $PREFIX/lib/libgate.a`
	for system, c := range map[string]struct{ needs, release, use string }{
		"automake": {"autoreconf automake libtoolize make", `
			autoreconf -i
			./configure -C
			make
			make distcheck DISTCHECK_CONFIGURE_FLAGS=--with-semaphores=sysv
			tar xf gate-1.tar.gz
			test -z "$(find gate-1 -name '*.o' -o -name '*.lo' -o -name .deps)"
			mkdir build
			cd build
			../gate-1/configure --prefix=$PREFIX --with-semaphores=sysv
			grep -x 'CPPFLAGS = ' src/Makefile
			make CPPFLAGS=-DNDEBUG install`, byHand},
		"cmake": {"cmake make", `
			cmake -B build -DSEMAPHORES=sysv -DCMAKE_INSTALL_PREFIX=$PREFIX
			cmake --build build --target install`, `
			cmake -S user -B . -DCMAKE_PREFIX_PATH=$PREFIX
			cmake --build .`},
		"meson": {"meson ninja git", `
			git init -q
			git add .
			git -c user.name=test -c user.email=test@example.com commit -q -m Release
			meson setup first -Dsemaphores=sysv --fatal-meson-warnings
			meson dist -C first --formats gztar
			tar xf first/meson-dist/gate-1.tar.gz
			meson setup build gate-1 -Dsemaphores=sysv --prefix=$PREFIX --libdir=lib
			meson install -C build`, byHand},
	} {
		t.Run(system, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				for program := range strings.FieldsSeq(c.needs) {
					testenv.Need(t, program)
				}
				p = p.with("PREFIX="+p.path("prefix"), pathWithout("go", "semaconf"))
				p.copyLibrary("gate")
				p.Run("cp", example+"/meson_options.txt", "gate")
				p.script("cd gate" + c.release)
				p.script("mv gate/user .\nrm -rf gate" + c.use)
				for _, program := range []string{"./shared", "./static"} {
					testenv.Contains(t, p.Run(program), "4 in the library, 4 in its user", "passed through sysv")
				}
				testenv.Contains(t, p.Want(1, "cc", "-Iprefix/include", "-DUSE_UNNAMED_POSIX_SEMAPHORES", "-c", "user/user.c").Stderr, "are both defined")
			})
		})
	}
}

// These makefiles are written by hand, a folder below the top. Each uses only one of the two variables.
func TestWideAutoconfFlagsAreTheSameInAnyFolder(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "autoconf")
		p.copyLibrary("one")
		p.write("one/configure.ac", "AC_INIT([gate], [1])\nm4_include([semaphores/semaphores.m4])\nSEMACONF_SEMAPHORES\n"+
			"AC_DEFINE_UNQUOTED([FLAGS], [\"$CPPFLAGS\"])\nAC_CONFIG_FILES([src/Makefile])\nAC_OUTPUT\n")
		p.write("one/src/Makefile.in", "CPPFLAGS = @CPPFLAGS@\nplain:\n\t@CC@ $(CPPFLAGS) -c @srcdir@/gate.c\ndefs:\n\t@CC@ @DEFS@ $(CPPFLAGS) -c @srcdir@/gate.c\n")
		p.script(`(cd one && autoconf)
			cp -Rp one two
			for top in one two; do
				mkdir $top/build
				(cd $top/build && ../configure && cd src && make plain && make defs CPPFLAGS=-DNDEBUG)
			done
			cmp one/build/src/Makefile two/build/src/Makefile
			cmp one/build/semaphores-config/semaphores_config.h two/build/semaphores-config/semaphores_config.h`)
	})
}

func TestWideCMakeWithTheFolderTwice(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "cmake")
		for _, name := range []string{"one", "two"} {
			p.copyLibrary(name)
			p.write(name+"/CMakeLists.txt", strings.NewReplacer("gate_", name+"_", "EXPORT gate", "EXPORT "+name).Replace(p.read(name+"/CMakeLists.txt")))
		}
		p.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.17)\nproject(both C)\nadd_subdirectory(one)\nadd_subdirectory(two)\n")
		p.script("cmake -B build\ncmake --build build")

		p.semaconf(0, "generate --out two/semaphores --require sysv")
		testenv.Contains(t, oneLine(p.Want(1, "cmake", "-B", "build").Stderr), "rule out unnamed", "-DSEMAPHORES=KIND")
		p.script("cmake -B build -DSEMAPHORES=sysv\ncmake --build build")
	})
}

// If either library exported the calls, both would use its kind.
func TestWideSharedLibrariesKeepTheirOwnKinds(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "cmake")
		p.copyLibrary("gate")
		p.write("gate/CMakeLists.txt", p.read("gate/CMakeLists.txt")+"set_target_properties(gate_shared PROPERTIES OUTPUT_NAME ${SEMAPHORE_KIND})\n")
		p.write("both.c", `#include <stdio.h>
const char *named_pass(const char *), *sysv_pass(const char *);
int main(void) { return printf("%s and %s", named_pass("one.sem"), sysv_pass("two.sem")) < 0; }
`)
		testenv.Contains(t, p.script(`for kind in named sysv; do
				cmake -S gate -B $kind -DSEMAPHORES=$kind -DCMAKE_C_FLAGS=-Dgate_pass=${kind}_pass
				cmake --build $kind --target gate_shared
			done
			cc both.c named/*.so sysv/*.so -Wl,-rpath,$PWD/named:$PWD/sysv
			./a.out`), "named and sysv")
	})
}

func TestWideMesonSubproject(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "meson")
		const line = "sema_dep = dependency('semaconf-sema', fallback: 'semaphores')"
		testenv.Contains(t, p.semaconf(0, "init subprojects/semaphores --lang c --build meson").Stdout, line)
		p.semaconf(0, "check ./...")
		p.write("handoff.c", testenv.Read(t, "testdata/handoff.c"))
		p.Run("cp", example+"/server.c", ".")
		p.write("meson.build", "project('app', 'c')\n"+line+"\nexecutable('server', 'server.c', dependencies: sema_dep)\n"+
			"semaphores_dep = dependency('semaphores', fallback: 'semaphores')\nmessage('kind:', semaphores_dep.get_variable(internal: 'SEMAPHORE_KIND'))\n"+
			"executable('handoff', 'handoff.c', dependencies: semaphores_dep)\n")
		const build = "\nninja -C build\nbuild/handoff"
		testenv.Contains(t, p.script("meson setup build --fatal-meson-warnings -Dsemaphores:semaphores=named"+build), "kind: named", "one named")
		testenv.Contains(t, p.Run("timeout", "60", "build/server"), "5 squared is 25")

		// New settings reach a build that is already set up.
		p.script("meson configure build -Dsemaphores:semaphores=auto" + build)
		p.semaconf(0, "generate --out subprojects/semaphores --prefer sysv")
		testenv.Contains(t, p.script(build), "one System V")

		// The project above need not have C among its languages.
		testenv.Need(t, "g++")
		p.write("main.cpp", "#include \"sema.h\"\nint main() { return semaconf_len(0) != -1; }\n")
		p.write("meson.build", "project('app', 'cpp')\n"+line+"\nexecutable('app', 'main.cpp', dependencies: sema_dep)\n")
		p.script("meson setup cxx --fatal-meson-warnings\nninja -C cxx\ncxx/app")
	})
}
