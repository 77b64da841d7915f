//go:build linux && wide

package c

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A situation is a machine and a request, with the answer that every way of choosing must give.
type situation struct {
	settings string // platforms.yaml
	insist   string
	cflags   string
	header   string // lines for the end of <semaphore.h>
	emulator bool

	kind, evidence string // with no kind, there is a refusal
	says           string
}

const failingInit = "#include <errno.h>\n#define sem_init(s, p, n) (errno = ENOSYS, -1)"

var situations = map[string]situation{
	"the first kind works":    {kind: "unnamed", evidence: "probed"},
	"the first kind fails":    {header: failingInit, kind: "sysv", evidence: "probed"},
	"a header is missing":     {header: "#error no such header", kind: "sysv", evidence: "probed"},
	"a flag insists":          {cflags: "-DUSE_NAMED_POSIX_SEMAPHORES", kind: "named", evidence: "probed"},
	"two requests differ":     {insist: "sysv", cflags: "-DUSE_NAMED_POSIX_SEMAPHORES", says: "sysv and named semaphores are asked for"},
	"never moves the choice":  {settings: "never: [unnamed]", kind: "sysv", evidence: "probed"},
	"never binds a packager":  {settings: "never: [named]", insist: "named", says: "settings rule out named"},
	"require binds a flag":    {settings: "require: sysv", cflags: "-DUSE_NAMED_POSIX_SEMAPHORES", says: "settings rule out named"},
	"an emulator confirms":    {emulator: true, kind: "unnamed", evidence: "emulated"},
	"an emulator fails":       {emulator: true, header: failingInit, kind: "unnamed", evidence: "assumed", says: "ENOSYS at create"},
	"an emulator is too kind": {emulator: true, settings: "platforms: {linux: {expect: {unnamed: broken}}}", kind: "sysv", evidence: "emulated"},
	"only the probe is bad":   {header: "int want_count;", kind: "unnamed", evidence: "assumed", says: "want_count"},
}

// Each way is a line of shell that chooses, insisting on $KIND. It prints the variables, and then the build's header.
var ways = map[string]string{
	"make": `make SEMAPHORES=$KIND semaphores.env && . ./semaphores.env && echo "answer: $SEMAPHORE_KIND $SEMAPHORE_EVIDENCE" && cat semaphores-config/*.h`,
	"autoconf": `cd autoconf && { [ -f configure ] || { echo 'echo "answer: $SEMAPHORE_KIND $SEMAPHORE_EVIDENCE"' >>configure.ac && autoconf; }; } &&
		./configure --with-semaphores=$KIND && cat semaphores-config/*.h`,
	"cmake": `echo 'message("answer: ${SEMAPHORE_KIND} ${SEMAPHORE_EVIDENCE}")' >>CMakeLists.txt &&
		cmake -B build -DSEMAPHORES=$KIND "-DCMAKE_C_FLAGS=$CFLAGS" && cat build/semaphores/semaphores-config/*.h`,
	"meson": `echo "message('answer:', SEMAPHORE_KIND, SEMAPHORE_EVIDENCE)" >>meson.build &&
		rm -rf build && meson setup build -Dsemaphores=${KIND:-auto} && cat build/semaphores/*.h`,
	"semaconf": `SEMAPHORES=$KIND semaconf probe --out semaphores --format header`,
}

// One folder serves all of a way's situations, in any order, so no answer may outlast its own.
func TestWideFiveWaysAgree(t *testing.T) {
	t.Parallel()
	for way, line := range ways {
		t.Run(way, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				p.Dir = newBuild(p, way).Dir
				p.Run("cp", example+"/meson_options.txt", ".")
				p.write("meson.build", strings.Replace(p.read("meson.build"), "subdir", "semaphores_kind = get_option('semaphores')\nsubdir", 1))
				for name, s := range situations {
					p.write("semaphores/platforms.yaml", s.settings)
					p.semaconf(0, "generate --out semaphores")
					include := t.TempDir()
					testenv.Write(t, include+"/semaphore.h", "#include_next <semaphore.h>\n"+s.header+"\n")
					run := p.with("KIND="+s.insist, "CFLAGS=-I"+include+" "+s.cflags)
					if s.emulator {
						run = run.with("SEMACONF_EMULATOR=qemu-test")
					}
					o := run.Try("sh", "-c", "exec 2>&1; "+line)

					says, answers := []string{s.says}, s.kind != ""
					if s.evidence == "assumed" {
						says = append(says, "cannot tell")
						answers = way != "semaconf" // It assumes nothing, and names the command that does.
					}
					if answers {
						says = append(says, "#define "+cformat.Macro(s.kind)+" 1")
					}
					if answers && way != "semaconf" {
						says = append(says, "answer: "+s.kind+" "+s.evidence)
					}
					for _, want := range says {
						if (o.Status == 0) != answers || !strings.Contains(oneLine(o.Stdout), want) {
							t.Errorf("%s: exit status %d, want %q in:\n%s", name, o.Status, want, o.Stdout)
							break
						}
					}
				}
			})
		})
	}
}

// Meson tries its exe_wrapper for itself, and stops.
func TestWideABadEmulatorShowsItsCause(t *testing.T) {
	eachBuild(t, func(t *testing.T, b build) {
		testenv.Need(t, ppcCC)
		testenv.Need(t, "qemu-ppc")
		for runner, cause := range map[string]string{"qemu-pcc": "qemu-pcc", "qemu-ppc": "ld.so.1"} {
			b.Run("rm", "-rf", "build", "autoconf/config.cache")
			said, ok := b.try(request{ppc: true, runner: runner})
			if b.system != "meson" {
				testenv.Contains(t, said, "cannot tell", cause, " unnamed (assumed)")
			} else if ok || !strings.Contains(said, "exe_wrapper") && !strings.Contains(said, "are not runnable") {
				t.Errorf("Meson did not stop at the wrapper %s: %s", runner, said)
			}
		}
	})
}

func TestWideAPresetIsObeyedWhole(t *testing.T) {
	t.Parallel()
	const configure = "cd autoconf && autoconf && ./configure -C "
	for name, c := range map[string]struct{ system, line string }{
		"cache variable": {"autoconf", configure + "semaconf_cv_semaphores=named && make && ./handoff && cat Makefile"},
		"cached again": {"autoconf", `echo 'test "$SEMAPHORE_KIND $SEMAPHORE_EVIDENCE" = "named probed" || exit' >>autoconf/configure.ac && ` +
			configure + "SEMAPHORE_KIND=named && ./configure -C SEMAPHORE_KIND=named >out && grep 'cached) named' out && make && ./handoff"},
		"answer":   {"cmake", "cmake -B b -DSEMAPHORES=sysv && cmake -B b -DSEMAPHORES= -DSEMAPHORE_KIND=named && cmake --build b -v && b/handoff"},
		"name":     {"cmake", "cmake -B b -DUSE_NAMED_POSIX_SEMAPHORES=ON && cmake --build b -v && b/handoff"},
		"variable": {"cmake", "sed -i '/^project/a set(SEMAPHORES named)' CMakeLists.txt && cmake -B b && cmake --build b -v && b/handoff"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				testenv.Contains(t, newBuild(p, c.system).Run("sh", "-c", c.line), "one named", "-pthread")
			})
		})
	}
}
