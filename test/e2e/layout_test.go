//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Each sets a project up in a way that "go build" accepts.
func TestWorksWhereGoBuildDoes(t *testing.T) {
	inRoot := func(p project, name, content string) { testenv.Write(p.T, filepath.Join(p.root, name), content) }
	noDoc := func(p project) { testenv.Must(p.T, os.Remove(filepath.Join(p.Dir, "doc.go"))) }
	for name, c := range map[string]struct {
		setUp func(p project) project
		pkg   string
	}{
		"a workspace": {func(p project) project {
			inRoot(p, "go.work", "go 1.26.0\n\nuse .\n")
			return p.with("GOWORK=" + filepath.Join(p.root, "go.work"))
		}, "sema"},
		"vendoring":      {func(p project) project { inRoot(p, "vendor/modules.txt", ""); return p.with("GOFLAGS=-mod=vendor") }, "sema"},
		"-mod=mod":       {func(p project) project { return p.with("GOFLAGS=-mod=mod -trimpath") }, "sema"},
		"an old go line": {func(p project) project { inRoot(p, "go.mod", "module user\n\ngo 1.18\n"); return p }, "sema"},
		"no modules":     {func(p project) project { return p.with("GO111MODULE=off") }, "sema"},
		"no home": {func(p project) project {
			return p.with("GOCACHE="+strings.TrimSpace(p.Run("go", "env", "GOCACHE")), "HOME=", "XDG_CACHE_HOME=", "SEMACONF_CACHE=", "GOPATH="+p.root+"/gopath")
		}, "sema"},
		"package main": {func(p project) project { p.write("doc.go", "package main\n\nfunc main() {}\n"); return p }, "main"},
		"an ignored program": {func(p project) project {
			p.write("a_gen.go", "//go:build ignore\n\npackage main\n")
			p.write("b_tool.go", "//go:build tools\n\npackage tools\n")
			return p
		}, "sema"},
		"only an external test": {func(p project) project { noDoc(p); p.write("x_test.go", "package ipc_test\n"); return p }, "ipc"},
		"only another port's file": {func(p project) project {
			noDoc(p)
			p.write("x_plan9.go", "package ipc\n")
			return p
		}, "ipc"},
		"an odd empty folder": {func(p project) project {
			p.Dir = filepath.Join(p.root, "Go-Sema.x", "v2")
			testenv.Must(p.T, os.MkdirAll(p.Dir, 0o777))
			return p
		}, "gosemax"},
		"a linked path with spaces": {func(p project) project {
			link := filepath.Join(p.T.TempDir(), "my prøject")
			testenv.Must(p.T, os.Symlink(p.root, link))
			p.Dir = filepath.Join(link, "sema")
			return p
		}, "sema"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := c.setUp(newProject(t))
			goMod := testenv.Read(t, filepath.Join(p.root, "go.mod"))
			testenv.Contains(t, p.semaconf(0, "generate --target host").Stdout, "unnamed via futex (probed)", "of package "+c.pkg+"\n")
			p.semaconf(0, "check")
			p.with("GOFLAGS=").Run("go", "build", "-o", os.DevNull, ".")
			if testenv.Read(t, filepath.Join(p.root, "go.mod")) != goMod {
				t.Error("go.mod has changed")
			}
		})
	}
}

func TestOutsideAnyModule(t *testing.T) {
	t.Parallel()
	p := project{Shell: testenv.Shell{T: t, Dir: t.TempDir()}}
	p.semaconf(0, "generate --no-probe --target host,darwin/arm64 --out a/b --package ipc")
	p.semaconf(0, "check --out a/b")
	testenv.Contains(t, p.semaconf(0, "generate --no-probe --target host,darwin/arm64 --out a/b").Stdout, "package ipc is up to date")
}

// GOOS picks which program "go tool" builds, and must pick nothing else.
func TestTargetsNeverComeFromTheEnvironment(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("doc.go", "//go:generate semaconf generate --target host\npackage sema\n")
	testenv.Contains(t, p.with("GOOS=windows", "GOARCH=386").Run("go", "generate"), "choosing for "+host)
	p.wantRow("windows/386", "not listed")
}

// The go command reads each file that it listed before semaconf ran.
func TestPlanChangesUnderGoGenerate(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, flags := range []string{"--tests --permits --prefer sysv", "--via libc", "--target js --permits", "--target js", ""} {
		p.write("doc.go", "//go:generate semaconf generate --no-probe "+flags+"\npackage sema\n")
		p.Run("go", "generate")
	}
	p.Run("go", "build", "-tags=generate", ".")
}

func TestOtherTargetIsAssumed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	if out := p.semaconf(0, "generate --target darwin/arm64").Stdout; strings.Contains(out, "checking") {
		t.Errorf("the host was probed for another target:\n%s", out)
	}
	p.wantRow("darwin/arm64", "sysv libc assumed")
}
