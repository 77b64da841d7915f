//go:build linux && wide

package c

import (
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/testenv"
)

var (
	cDialects = []string{
		"-std=c89 -D_POSIX_C_SOURCE=1 -D_FORTIFY_SOURCE=2", "-std=c99 -D_XOPEN_SOURCE=500 -D_BSD_SOURCE", "-std=c11 -D_ANSI_SOURCE -D_GNU_SOURCE=", "-std=gnu17 -D_FILE_OFFSET_BITS=64", "-std=c2x -D_ISOC99_SOURCE",
	}
	cxxDialects = []string{"-x c++ -std=c++98 -D_POSIX_SOURCE", "-x c++ -std=c++11", "-x c++ -std=c++20 -D_XOPEN_SOURCE=700"}
)

// compile builds the probe with a macro, and fails the test on any warning.
func (p project) compile(command, macro string, more ...string) {
	p.T.Helper()
	words := slices.Concat(strings.Fields(command+" -Wall -Wextra -pedantic -Werror -o probe -D"+macro), []string{source}, more)
	testenv.Need(p.T, words[0])
	if said := p.Want(0, words...).Stderr; said != "" {
		p.T.Errorf("%v warns:\n%s", words, said)
	}
}

func TestWideProbeCompilesCleanly(t *testing.T) {
	t.Parallel()
	for compiler, dialects := range map[string][]string{
		"gcc": cDialects, "clang": slices.Concat(cDialects, cxxDialects), "g++": cxxDialects, "musl-gcc": cDialects, "tcc": {"-std=c99", "-std=c11 -D_POSIX_C_SOURCE=1"},
	} {
		t.Run(compiler, func(t *testing.T) {
			probing(t, func(_ *testing.T, p project) {
				p.compile(compiler+" "+dialects[0], "SEMACONF_PLAN")
				for _, kind := range kinds {
					p.compile(compiler+" -DSEMACONF_LINK "+dialects[0], cformat.Macro(kind), "-pthread")
					// Some warnings come only from the optimizer, which is too slow for every dialect.
					p.compile(compiler+" -O2 "+dialects[0], cformat.Macro(kind), "-pthread")
					p.wantVerdict("works", "./probe")
					for _, dialect := range dialects[1:] {
						p.compile(compiler+" -c "+dialect, cformat.Macro(kind))
					}
				}
			})
		})
	}
}

// The worker's standard error goes nowhere, so the sanitizers write to files.
func TestWideProbeUnderSanitizers(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		logs := t.TempDir()
		p = p.with("ASAN_OPTIONS=log_path="+logs+"/asan", "UBSAN_OPTIONS=log_path="+logs+"/ubsan")
		for _, kind := range kinds {
			p.compile("clang -g -fsanitize=address,undefined -fno-sanitize-recover=all", cformat.Macro(kind), "-pthread")
			testenv.Write(t, p.path("temp/semaconf-probe-c-"+kind+"-killed"), "")
			p.with("TMPDIR="+p.path("temp")).wantVerdict("works", "./probe")
			testenv.WantFiles(t, p.path("temp"), map[string]string{})
			p.with("TMPDIR=/"+strings.Repeat("long", 2000)).wantVerdict("blocked create ENAMETOOLONG", "./probe")
		}
		testenv.WantFiles(t, logs, map[string]string{})
	})
}

// These systems' compilers are not to be had, so the host's is given what sets them apart.
func TestWideProbeBuildsOnOddSystems(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.compile("gcc -D__CYGWIN__ -D_WIN32", cformat.Macro("unnamed"), "-pthread") // Its GCC defines both, given -mwin32.
		p.wantVerdict("works", "./probe")

		testenv.Write(t, p.path("sdk/unistd.h"), "#include_next <unistd.h>\npid_t fork(void) __attribute__((unavailable));\n")
		for _, system := range []string{"TV", "WATCH"} {
			p.compile("clang -isystem sdk -D__ENVIRONMENT_"+system+"_OS_VERSION_MIN_REQUIRED__", cformat.Macro("named"), "-pthread")
			p.wantVerdict("blocked create ENOSYS", "./probe")
		}
	})
}
