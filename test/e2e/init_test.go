//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// atRoot returns p with its Shell in the module's root.
func (p project) atRoot() project {
	p.Dir = p.root
	return p
}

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
		before, vendored := p.files(), p.read("vendor/modules.txt")
		testenv.Contains(t, p.Run("sh", "-ec", shell[1][1]), `import "example.com/service/sema"`)
		if p.wantFiles(before); p.read("vendor/modules.txt") != vendored {
			t.Error("vendor has changed")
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
	testenv.Contains(t, p.read("doc.go"), "package ipc\n", "\n//go:generate semaconf generate --target=linux/amd64 --prefer=sysv --no-probe\n")
	before := p.files()
	root.semaconf(0, "init internal/ipc")
	root.semaconf(0, "init internal/ipc --no-probe --target linux/amd64 --prefer sysv")
	p.wantFiles(before)

	mine := "// Copyright me.\r\npackage ipc\r\n\r\n//go:generate go run example.com/x/semaconf@v1 generate%s\r\nvar Mine int\r\n"
	p.write("doc.go", strings.Replace(mine, "%s", " --tests", 1))
	root.semaconf(0, "init --out internal/ipc --no-probe --target js")
	if got, want := p.read("doc.go"), strings.Replace(mine, "%s", " --target=js --no-probe", 1); got != want {
		t.Errorf("doc.go is %q, want %q", got, want)
	}

	// A package that has no line yet gets one in a new file, with the flags that it was generated with.
	p.write("doc.go", "package ipc\n")
	root.semaconf(0, "init internal/ipc")
	testenv.Contains(t, p.read("generate.go"), "generate --target=js\n")
	for dir, says := range map[string]string{"vendor/sema": "vendor", "é:": "could not be imported", t.TempDir(): "go mod init"} {
		testenv.Contains(t, root.Want(2, "semaconf", "init", dir).Stderr, says)
	}
}

func TestCommandsFindThePackage(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		root := p.atRoot()
		root.write("main.go", "package main\n\nfunc main() {}\n")
		const generate = "generate --no-probe --target host --prefer sysv"
		p.semaconf(0, generate)
		before := root.files()
		for command, says := range map[string]string{
			"check": "up to date", "explain host": ": sysv via syscall (", "doctor --need 1": "1 sysv semaphore", "table": "sysv", generate: "package sema",
		} {
			o := root.semaconf(0, command)
			testenv.Contains(t, o.Stdout+o.Stderr, says, "using the package in sema")
		}
		root.semaconf(0, "probe --write")
		p.wantRow(host, "sysv syscall probed")
		root.wantFiles(before)

		// Neither vendored packages nor other modules count.
		for _, dir := range []string{"vendor/x", "testdata", "other"} {
			root.semaconf(0, generate+" --out "+dir)
		}
		root.write("other/go.mod", "module other\n")
		root.semaconf(0, generate)
		testenv.Must(t, os.RemoveAll(filepath.Join(p.root, "vendor")))

		root.semaconf(0, generate+" --out b/ipc")
		for _, command := range []string{"check", generate, "probe --write", "import x.json"} {
			testenv.Contains(t, root.semaconf(2, command).Stderr, "b/ipc, sema", "--out")
		}
		testenv.Contains(t, root.semaconf(0, "table").Stderr, "warning", "b/ipc, sema")
		testenv.Contains(t, root.semaconf(0, "check ./...").Stdout, "# b/ipc\n", "# sema\n")
		root.write("b/ipc/sema.go", "")
		o := root.semaconf(1, "check ./...")
		testenv.Contains(t, o.Stdout+o.Stderr, "# sema\nchecking", "check failed in b/ipc\n")
		root.wantFiles(before)

		root.write("main.go", "package main\n\n//go:generate semaconf "+generate+"\n\nfunc main() {}\n")
		testenv.Contains(t, root.Want(0, "go", "generate").Stderr, "package main", "semaconf init")
		if o := root.semaconf(0, generate); o.Stderr != "" {
			t.Errorf("a second run in package main printed %q", o.Stderr)
		}
	})
}

func TestOutMeansWhatItDoesToTheShell(t *testing.T) {
	t.Parallel()
	p := newProject(t).atRoot()
	p.write("deep/target/keep", "")
	testenv.Must(t, os.Symlink("deep/target", filepath.Join(p.root, "link")))
	p.semaconf(0, quickly+" --target host --out link/../x")
	p.semaconf(0, "check --out link/../x")
	testenv.Contains(t, p.read("deep/x/sema.go"), "package x\n")
	testenv.Contains(t, p.Run("sh", "-c", "cd link && semaconf check --out ../x"), "type-checks on 1 port... yes")
	if _, err := os.Stat(filepath.Join(p.root, "x")); err == nil {
		t.Error("a folder was made beside the link")
	}
}

func TestPackageCanAlwaysBeImported(t *testing.T) {
	t.Parallel()
	p := newProject(t).atRoot()
	for _, name := range []string{"init", "documentation"} {
		p.semaconf(0, quickly+" --target host --out "+name)
		p.write("main.go", "package main\n\nimport \"user/"+name+"\"\n\nfunc main() { println(sema.Kind) }\n")
		p.Run("go", "vet", ".")
		testenv.Contains(t, p.semaconf(2, quickly+" --out new --package "+name).Stderr, "another name")
	}
}
