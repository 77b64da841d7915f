//go:build linux && wide

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Each of these builds examples/c, from its folder, into ./handoff.
const (
	cmakeBuild = "cmake -B build %s && cmake --build build && cp build/handoff ."
	mesonBuild = "meson setup build %s && ninja -C build && cp build/handoff ."
	autoBuild  = "cd autoconf && autoconf && ./configure %s && make && cp handoff .."
)

const (
	cmakeCross = "-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=" + armCC
	mesonCross = "[host_machine]\nsystem = 'linux'\ncpu_family = 'aarch64'\ncpu = 'aarch64'\nendian = 'little'\n[binaries]\nc = '" + armCC + "'\n"
)

func TestWideCExample(t *testing.T) {
	t.Parallel()
	for name, system := range map[string]struct {
		needs             []string
		build             string
		cross, withRunner string // what takes the place of %s in build
	}{
		"make":     {[]string{"make"}, "make %s", "CC=" + armCC, "CC=" + armCC},
		"autoconf": {[]string{"make", "autoconf"}, autoBuild, "--host=aarch64-linux-gnu", "--host=aarch64-linux-gnu"},
		"cmake":    {[]string{"make", "cmake"}, cmakeBuild, cmakeCross, cmakeCross + " -DCMAKE_CROSSCOMPILING_EMULATOR='qemu-aarch64;-L;" + armRoot + "'"},
		"meson":    {[]string{"meson", "ninja"}, mesonBuild, "--cross-file cross.ini", "--cross-file runner.ini"},
	} {
		build := func(p project, args string) {
			for _, program := range system.needs {
				testenv.Need(p.T, program)
			}
			testenv.Must(p.T, os.CopyFS(p.Dir, os.DirFS(filepath.Join(testenv.Root(), "examples", "c"))))
			p.write("cross.ini", mesonCross)
			p.write("runner.ini", mesonCross+"exe_wrapper = ['qemu-aarch64', '-L', '"+armRoot+"']\n")
			p.Run("sh", "-c", "unset CC; "+strings.Replace(system.build, "%s", args, 1))
		}
		// The committed header says unnamed for Linux, so any other kind shows that the probe chose.
		t.Run(name+"/native", func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				build(p, "")
				testenv.Contains(t, p.Run("./handoff"), "one unnamed POSIX semaphore")
			})
		})
		t.Run(name+"/ENOSYS", func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				build(p.with("LDFLAGS="+sharedShim(t)), "")
				testenv.Contains(t, p.Run("./handoff"), "one System V semaphore")
			})
		})
		t.Run(name+"/arm64 with a runner", func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				needArm64(t)
				build(p.with(semaconfPreferring(t, "named")), system.withRunner)
				testenv.Contains(t, p.Run("qemu-aarch64", "-L", armRoot, "./handoff"), "one named POSIX semaphore")
			})
		})
		t.Run(name+"/arm64 without semaconf", func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				needArm64(t)
				build(p.with(pathWithout("semaconf", "go")), system.cross)
				testenv.Contains(t, p.Run("qemu-aarch64", "-L", armRoot, "./handoff"), "one unnamed POSIX semaphore")
			})
		})
	}
}

// semaconfPreferring returns a PATH on which semaconf has one more flag.
func semaconfPreferring(t *testing.T, kind string) string {
	dir := t.TempDir()
	testenv.Write(t, filepath.Join(dir, "semaconf"), "#!/bin/sh\nexec "+testenv.Need(t, "semaconf")+` "$@" --prefer `+kind+"\n")
	return "PATH=" + dir + ":" + os.Getenv("PATH")
}

// pathWithout returns a PATH that lacks the folders of some programs, unless the system's own tools are there too.
func pathWithout(programs ...string) string {
	var kept []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		has := func(program string) bool {
			_, err := os.Stat(filepath.Join(dir, program))
			return err == nil
		}
		if has("sh") || !slices.ContainsFunc(programs, has) {
			kept = append(kept, dir)
		}
	}
	return "PATH=" + strings.Join(kept, ":")
}

func TestWideLimitOnADeletedPool(t *testing.T)   { limiting(t, outlastsItsFile(`rm "$0"`)) }
func TestWideLimitOnATruncatedPool(t *testing.T) { limiting(t, outlastsItsFile(`exec 9>"$0"`)) }

// outlastsItsFile returns a test in which a line of shell harms the file of a pool that is in use.
func outlastsItsFile(harm string) func(*testing.T, limiter) {
	return func(_ *testing.T, l limiter) {
		holder := l.hold("")
		holder.says("0 of 0")
		waiter := l.start("", "exit 0")
		l.awaitWaiters(1)
		l.Run("sh", "-c", harm, l.pool)
		l.limit(124, "-try", "true")
		waiter.wantStatus(125)

		late := l.hold("")
		late.saysThatItWaits()
		holder.finish()
		late.says("0 of 0")
		l.wantHeld()
	}
}

func (j job) saysThatItWaits() {
	j.t.Helper()
	testenv.Must(j.t, j.out.SetReadDeadline(time.Now().Add(30*time.Second)))
	if got, err := j.lines.ReadString('\n'); !strings.HasPrefix(got, "limit: waiting: ") {
		j.t.Fatalf("limit says %q (%v), want that it waits", got, err)
	}
}

func TestWideLimitGivesUpOnAFlock(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for range 2 { // The file is empty at first, and then a pool.
			holder := startJob(t, l.Command(testenv.Need(t, "flock"), l.pool, "sh", "-c", "echo locked; exec cat"))
			holder.says("locked")
			patient := l.hold("")
			l.limit(124, "-try", "true")
			l.limit(124, "-timeout 100ms", "true")
			holder.finish()
			testenv.Must(t, patient.out.SetReadDeadline(time.Now().Add(30*time.Second)))
			for line := ""; line != "0 of 0\n"; { // It may first say that it waits.
				var err error
				line, err = patient.lines.ReadString('\n')
				testenv.Must(t, err)
			}
			patient.finish()
		}
	})
}

// limitVariant builds examples/limit with one file of the generated package added or replaced.
func limitVariant(t *testing.T, variant, name, content string) string {
	return buildOnce(t, "limit-"+variant, "limit", func(path string) {
		overlay, err := json.Marshal(map[string]map[string]string{
			"Replace": {filepath.Join(testenv.Root(), "generated", name): testenv.Write(t, path+".go", content)},
		})
		testenv.Must(t, err)
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "build", "-tags", "sema_fcntl",
			"-overlay", testenv.Write(t, path+".json", string(overlay)), "-o", path, "./examples/limit")
	})
}

func TestWideLimitOnOtherKindsOfPool(t *testing.T) {
	t.Parallel()
	_, polling, _ := strings.Cut(testenv.Read(t, "../../generated/sema_pool_poll.go"), "\npackage ")
	for variant, file := range map[string]struct{ name, content string }{
		"fcntl":   {"internal/file/variant_fcntl.go", testenv.Read(t, "../../templates/internal/file/variant_fcntl.go")},
		"polling": {"sema_pool_futex.go", "package " + polling},
	} {
		for name, body := range map[string]func(*testing.T, limiter){
			"descriptors": outlastsClosedDescriptors,
			"daemon":      daemonKeepsThePermitUnlessClosed,
			"killed":      killedWhileItWaits,
			"stopped":     stoppedWhileItWaits,
			"deleted":     outlastsItsFile(`rm "$0"`),
			"truncated":   outlastsItsFile(`exec 9>"$0"`),
		} {
			t.Run(variant+"/"+name, func(t *testing.T) {
				limiting(t, func(t *testing.T, l limiter) {
					l.program = limitVariant(t, variant, file.name, file.content)
					body(t, l)
				})
			})
		}
	}
}
