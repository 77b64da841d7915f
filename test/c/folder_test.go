//go:build linux

package c

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

var folderFiles = strings.Fields(".gitattributes CMakeLists.txt choose.sh meson.build probe.c sema.h sema_impl.c semaconf.lock semaphores.h semaphores.m4 semaphores_config.h.in semaphores_plan.h")

// withOnlySemaconf leaves no compiler on PATH either.
func (p project) withOnlySemaconf() project {
	return p.with("PATH=" + filepath.Join(os.Getenv(testenv.SharedEnv), "bin"))
}

// The other tests build from the example's folder, so this shows that they test what init writes.
func TestInitWritesTheExamplesFolder(t *testing.T) {
	t.Parallel()
	p := newProject(t).withOnlySemaconf()
	testenv.Contains(t, p.semaconf(0, "init --lang c").Stdout, "m4_include([semaphores/semaphores.m4])", "add_subdirectory(semaphores)", "subdir('semaphores')",
		`#include "sema.h"`, "semaphores/sema_impl.c", "semaconf::sema)", "dependencies: sema_dep")
	written := testenv.Files(t, p.path("semaphores"))
	if names := slices.Sorted(maps.Keys(written)); !slices.Equal(names, folderFiles) || len(p.files()) != len(names) {
		t.Errorf("init wrote %v", slices.Sorted(maps.Keys(p.files())))
	}
	testenv.WantFiles(t, filepath.Join(example, "semaphores"), written) // If they differ, run `make generate`.

	for _, again := range []string{"init --lang c", "init semaphores", "generate --out semaphores"} {
		testenv.Contains(t, p.semaconf(0, again).Stdout, "up to date")
		testenv.WantFiles(t, p.path("semaphores"), written)
	}
}

func TestAFlagChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	p := newProject(t).withOnlySemaconf()
	for _, c := range []struct {
		args, plan string
		hasNetBSD  bool
	}{
		{"init --lang c --prefer named", "named unnamed sysv::-pthread", true},
		{"init --lang c --target linux", "named unnamed sysv::-pthread", false},
		{"generate --out semaphores --prefer=", "unnamed sysv named::-pthread", false},
		{"init semaphores --target=", "unnamed sysv named::-pthread", true},
	} {
		p.semaconf(0, c.args)
		header := p.read("semaphores/semaphores_plan.h")
		if testenv.Contains(t, header, `"`+c.plan+`::"`); strings.Contains(header, "__NetBSD__") != c.hasNetBSD {
			t.Errorf("after %s, whether the header has NetBSD should be %t", c.args, c.hasNetBSD)
		}
		p.semaconf(0, "check ./...")
	}
}

func TestBuildChoosesTheGlue(t *testing.T) {
	t.Parallel()
	p := newProject(t).withOnlySemaconf()
	for _, c := range []struct{ args, glue string }{
		{"init --lang c --build Meson,cmake", "CMakeLists.txt meson.build"},
		{"generate --out semaphores", "CMakeLists.txt meson.build"},
		{"generate --out semaphores --build make", ".gitattributes choose.sh"},
		{"init semaphores --build autoconf", ".gitattributes choose.sh semaphores.m4"},
		{"generate --out semaphores --build=", strings.Join(folderFiles, " ")},
	} {
		p.semaconf(0, c.args)
		want := strings.Fields(c.glue + " probe.c sema.h sema_impl.c semaconf.lock semaphores.h semaphores_config.h.in semaphores_plan.h")
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(testenv.Files(t, p.path("semaphores")))); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("after %s, the folder has %v", c.args, got)
		}
		p.semaconf(0, "check ./...")
	}
	testenv.Contains(t, p.semaconf(0, "generate --out semaphores --build cmake").Stdout, "removed", "choose.sh")
	if said := p.semaconf(0, "init other --lang c --build cmake").Stdout; strings.Contains(said, "Meson") {
		t.Errorf("init tells of glue that it did not write:\n%s", said)
	}
	testenv.Contains(t, p.noAnswer(2, "init new --lang c --build cmak"), `did you mean "cmake"`)
	testenv.WriteModule(t, p.Dir)
	testenv.Contains(t, p.withGo().noAnswer(2, "init --no-probe --build cmake"), "--build", "--lang c")
}

func TestNeverHoldsForEverySystem(t *testing.T) {
	t.Parallel()
	p := newProject(t).withOnlySemaconf()
	p.write("platforms.yaml", "never: [sysv]\n")
	for target, want := range map[string]string{"darwin/arm64": useNamed, "x86_64-haiku": useUnnamed, "linux/amd64": useUnnamed} {
		testenv.Contains(t, p.semaconf(0, "table --format header --target "+target).Stdout, want)
		testenv.Contains(t, p.noAnswer(1, "table --format header --require sysv --target "+target), "never")
	}
	testenv.Contains(t, testenv.Row(t, p.semaconf(0, "table --format json").Stdout, "darwin/arm64"), "named")
	testenv.Contains(t, p.semaconf(0, "table --format sh --target openbsd/amd64").Stdout, "SEMAPHORE_LIBS='-pthread'")
}

func TestEachLanguageKeepsToItself(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testenv.WriteModule(t, p.Dir)
	p.withGo().semaconf(0, "init --no-probe --target host")
	p.semaconf(0, "init --lang c")
	p.write("own/CMakeLists.txt", "project(own C)\n")
	before := p.files()
	for _, flag := range []string{"--permits", "--interop", "--tests", "--sets=false", "--via=libc", "--package=x"} {
		name, _, _ := strings.Cut(flag, "=")
		for _, command := range []string{"init new --lang c ", "generate --out semaphores "} {
			testenv.Contains(t, p.noAnswer(2, command+flag), name, "only a Go package")
		}
	}
	for _, args := range []string{"init sema --lang c", "generate --out sema --lang c", "init semaphores --lang go"} {
		testenv.Contains(t, p.noAnswer(2, args), "another language")
	}
	testenv.Contains(t, p.noAnswer(2, "init own --lang c"), "CMakeLists.txt")
	testenv.WantFiles(t, p.Dir, before)
}

func TestCheckFindsEachChange(t *testing.T) {
	t.Parallel()
	p := newProject(t).withOnlySemaconf()
	p.semaconf(0, "init --lang c")
	fresh := p.files()
	stale := func(says ...string) {
		t.Helper()
		for _, args := range []string{"check --out semaphores", "check ./..."} {
			o := p.semaconf(1, args)
			testenv.Contains(t, oneLine(o.Stdout+o.Stderr), says...)
		}
	}
	mend := func() {
		t.Helper()
		p.semaconf(0, "generate --out semaphores")
		testenv.WantFiles(t, p.Dir, fresh)
	}
	for _, name := range folderFiles {
		path := "semaphores/" + name
		testenv.Must(t, os.Remove(p.path(path)))
		if name == "semaconf.lock" {
			stale("semaconf.lock is missing")
		} else {
			stale("stale: " + name)
		}
		mend()
		p.write(path, fresh[path]+"# edited\n")
		stale("stale: " + name)
		mend()
	}
	p.write("semaphores/platforms.yaml", "prefer: [named]\n")
	stale("stale: semaphores_plan.h")
}
