//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/semaconf/semaconf/internal/testenv"
)

// newService returns the root of a vendored go 1.21 module that has a program and no sema folder.
func newService(t *testing.T) project {
	p := newProject(t).atRoot()
	testenv.Must(t, os.RemoveAll(filepath.Join(p.root, "sema")))
	p.write("go.mod", "module example.com/service\n\ngo 1.21\n\nrequire example.com/dep v0.0.0\n\nreplace example.com/dep => ./dep\n")
	p.write("go.sum", "")
	p.write("dep/go.mod", "module example.com/dep\n\ngo 1.21\n")
	p.write("dep/dep.go", "package dep\n")
	p.write("main.go", "package main\n\nimport _ \"example.com/dep\"\n\nfunc main() {}\n")
	p.Run("go", "mod", "vendor")
	return p
}

func TestReadmeFirstScreen(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		readme := testenv.Read(t, filepath.Join(testenv.Root(), "README.md"))
		shell := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readme, 2)
		bin := t.TempDir()
		testenv.Shell{T: t, Dir: testenv.Root()}.With("GOBIN="+bin).Run("sh", "-ec", shell[0][1])

		p := newService(t).with("PATH=" + bin + ":" + os.Getenv("PATH"))
		before := p.files()
		testenv.Contains(t, p.Run("sh", "-ec", shell[1][1]), `import "example.com/service/sema"`)
		if diff := cmp.Diff(before, p.filesOutside("sema")); diff != "" {
			t.Errorf("files outside the package have changed (-before +after):\n%s", diff)
		}

		use := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(readme)[1]
		use = strings.NewReplacer("...", "must(err)", "err = set.At(0).Wait(ctx)", "defer func() { must(set.At(0).Wait(ctx)); println(\"woken\") }()").Replace(use)
		p.write("use.go", "package main\n\nimport (\n\"context\"\n\"example.com/service/sema\"\n)\n\nvar ctx = context.Background()\n\n"+
			"func must(err error) { if err != nil { panic(err) } }\n\nfunc init() {\n"+use+"must(err)\n}\n")
		testenv.Contains(t, p.Want(0, "go", "run", ".").Stderr, "woken")
		testenv.Contains(t, p.Run("go", "generate", "./..."), "up to date")
		p.semaconf(0, "check --target host")
	})
}

func TestInitIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	root := newService(t)
	p := root
	p.Dir = filepath.Join(root.root, "internal", "ipc")
	root.semaconf(1, "init internal/ipc --no-probe --require sysv")
	if _, err := os.Stat(filepath.Dir(p.Dir)); err == nil {
		t.Error("an init that failed left a folder")
	}
	root.semaconf(0, "init internal/ipc --no-probe --target Linux/x86_64 --prefer SysV")
	testenv.Contains(t, p.read("doc.go"), "package ipc\n", "\n//go:generate semaconf generate --target=linux/amd64 --prefer=sysv\n")
	before := p.files()
	root.semaconf(0, "init internal/ipc --no-probe")
	root.semaconf(0, "init internal/ipc --no-probe --target linux/amd64 --prefer sysv")
	p.wantFiles(before)

	mine := "// Copyright me.\r\npackage ipc\r\n\r\n//go:generate go run example.com/x/semaconf@v1 generate%s\r\nvar Mine int\r\n"
	p.write("doc.go", strings.Replace(mine, "%s", " --tests", 1))
	root.semaconf(0, "init --out internal/ipc --no-probe --target js")
	if got, want := p.read("doc.go"), strings.Replace(mine, "%s", " --tests --target=js", 1); got != want {
		t.Errorf("doc.go is %q, want %q", got, want)
	}

	// A package that has no line yet gets one in a new file, with the flags that it was generated with.
	p.write("doc.go", "package ipc\n")
	root.semaconf(0, "init internal/ipc")
	testenv.Contains(t, p.read("generate.go"), "generate --target=js --tests\n")
	for dir, says := range map[string]string{"vendor/sema": "vendor", "é:": "could not be imported", t.TempDir(): "go mod init"} {
		testenv.Contains(t, root.Want(2, "semaconf", "init", dir).Stderr, says)
	}
}

func TestInitRefreshesWhatItHasJustProbed(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "init . --target host")
		if out := p.semaconf(0, "init . --target host --permits").Stdout; strings.Contains(out, "outdated") {
			t.Errorf("init says:\n%s", out)
		}
		testenv.Contains(t, p.outdated(), "[{false}] [{false}]")
	})
}

func TestInitNeedsGenerics(t *testing.T) {
	t.Parallel()
	for _, goLine := range []string{"go 1.13\n", ""} {
		p := newProject(t)
		p.write("../go.mod", "module user\n\n"+goLine)
		said := p.semaconf(2, "init . --no-probe --target host").Stderr
		testenv.Contains(t, said, "1.18")
		p.Run("sh", "-c", advice(t, said))
		p.semaconf(0, "init . --no-probe --target host")
		p.Run("go", "build")
	}
}

func TestInitAsAToolOfAnotherModFile(t *testing.T) {
	t.Parallel()
	p := newProject(t).atRoot()
	plain := p.read("go.mod")
	p.useAsTool()
	p.Run("mv", "go.mod", "tools.mod")
	p.Run("mv", "go.sum", "tools.sum")
	p.write("go.mod", plain)
	testenv.Contains(t, p.Run("go", "tool", "-modfile=tools.mod", "semaconf", "init", "lib/ipc", "--no-probe", "--target=js"), "-modfile=tools.mod")
	testenv.Contains(t, p.read("lib/ipc/doc.go"), "//go:generate go tool -modfile=../../tools.mod semaconf generate")
	testenv.Contains(t, p.Run("go", "generate", "./..."), "up to date")
}
