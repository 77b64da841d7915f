//go:build linux && wide

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Each sets a project up in a way that "go build" accepts.
func TestWideWorksWhereGoBuildDoes(t *testing.T) {
	t.Parallel()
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

func TestWideGenerateProbesOnlyWhatIsPlanned(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		asked := filepath.Join(t.TempDir(), "asked")
		p = p.with("CC=" + namedScript(t, "cc", fmt.Sprintf(`touch %q; exec gcc "$@"`, asked)))
		checks := func(args string) int { return strings.Count(p.semaconf(0, args).Stdout, "checking ") }
		if first := checks("generate"); first != 5 {
			t.Errorf("the first generate made %d checks, want 5", first)
		}
		testenv.Must(t, os.Remove(asked))
		for _, flags := range []string{"", "--prefer sysv"} {
			if n := checks("generate " + flags); n != 1 {
				t.Errorf("generate %s made %d checks, want 1", flags, n)
			}
		}
		if _, err := os.Stat(asked); err == nil {
			t.Error("a plan with no cgo asked something of the C compiler")
		}
		if n := checks("init ."); n != 5 {
			t.Errorf("init made %d checks, want 5", n)
		}
	})
}

func TestWideEmittedSuiteRuns(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		p.write("../go.mod", "module user\n\ngo 1.18\n") // This is the oldest language version that the output supports.
		p.write("sema_test.go", "package sema\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) { m.Run() }\n")
		p.semaconf(0, "generate --no-probe --tests --permits --prefer sysv")
		testenv.Contains(t, p.Run("go", "test", "-v", "."), "--- PASS: TestSemaGuardsCounter", "--- PASS: TestSemaPoolDeathGivesBack")
		p.semaconf(0, "check --target android/arm64,aix,ios/arm64,openbsd/arm,illumos,freebsd/386,windows/386,js")
		p.semaconf(0, "generate --no-probe --target host")
		for name := range p.files() {
			if strings.Contains(name, "conformance") || strings.Contains(name, "pool") || strings.Contains(name, "sysv") || strings.Contains(name, "darwin") {
				t.Errorf("%s is still there", name)
			}
		}
	})
}

func TestWidePermitsAreOptional(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const generate = quickly + " --target host"
	p.semaconf(0, generate)
	without := p.files()
	p.semaconf(0, generate+" --permits")
	with := p.files()
	for name, content := range with {
		// The error for a pool's file names the calls that open it.
		namesPools := strings.Contains(without[name], "Pool") && name != "internal/file/file.go"
		if name != "semaconf.lock" && !strings.Contains(name, "pool") && content != without[name] || namesPools {
			t.Errorf("permits have a part in %s", name)
		}
	}
	p.write("../main.go", "package main\n\nimport \"user/sema\"\n\nfunc main() { _, err := sema.OpenPool(\"x\"); println(err.Error()) }\n")
	testenv.Contains(t, p.with("GOARCH=386").Want(0, "go", "run", "..").Stderr, "pool open x: unsupported operation")
	p.semaconf(0, generate)
	p.wantFiles(without)
	p.write("platforms.yaml", "permits: Yes\n")
	p.semaconf(0, generate)
	testenv.Contains(t, p.read("sema_pool.go"), with["sema_pool.go"])
}

func TestWidePackageCanAlwaysBeImported(t *testing.T) {
	t.Parallel()
	p := newProject(t).atRoot()
	for _, name := range []string{"init", "documentation"} {
		p.semaconf(0, quickly+" --target host --out "+name)
		p.write("main.go", "package main\n\nimport \"user/"+name+"\"\n\nfunc main() { println(sema.Kind) }\n")
		p.Run("go", "vet", ".")
		testenv.Contains(t, p.semaconf(2, quickly+" --out new --package "+name).Stderr, "another name")
	}
}

func TestWideKilledAndConcurrentRuns(t *testing.T) {
	t.Parallel()
	variants := []string{quickly, quickly + " --tests --prefer named --target linux,darwin"}
	var want []map[string]string
	p := newProject(t)
	testenv.Must(t, os.Remove(filepath.Join(p.Dir, "doc.go"))) // Then most of a run is spent writing.
	var took time.Duration
	for _, args := range variants {
		began := time.Now()
		p.semaconf(0, args)
		want, took = append(want, p.files()), time.Since(began)
	}
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 15 {
		cmd := p.Command(append([]string{"semaconf"}, strings.Fields(variants[round%2])...)...)
		testenv.Must(t, cmd.Start())
		time.Sleep(took/2 + time.Duration(random.Int64N(int64(took/2))))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for name, content := range p.files() {
			if filepath.Base(name)[0] != '.' && content != want[0][name] && content != want[1][name] {
				t.Fatalf("%s is neither the old file nor the new", name)
			}
		}
		p.semaconf(0, variants[round%2])
		p.wantFiles(want[round%2])
	}

	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if out, err := p.Command(append([]string{"semaconf"}, strings.Fields(variants[i%2])...)...).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	wg.Wait()
	p.wantFiles(want[strings.Count(p.read("semaconf.lock"), "--tests")])
}

// The go command reads each file that it listed before semaconf ran.
func TestWidePlanChangesUnderGoGenerate(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, flags := range []string{"--tests --permits --prefer sysv", "--via libc", "--target js --permits", "--target js", ""} {
		p.write("doc.go", "//go:generate semaconf generate --no-probe "+flags+"\npackage sema\n")
		p.Run("go", "generate")
	}
	p.Run("go", "build", "-tags=generate", ".")
}
