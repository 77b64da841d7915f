//go:build linux && wide

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
