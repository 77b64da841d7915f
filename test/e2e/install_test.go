//go:build linux && install

package e2e

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

const (
	command = source.Module + "/cmd/semaconf"
	library = source.Module + "/generated"
)

// publish puts a folder into a module proxy.
func publish(t *testing.T, proxy string, version module.Version, dir string) {
	stem := filepath.Join(proxy, version.Path, "@v", version.Version)
	testenv.Write(t, filepath.Join(filepath.Dir(stem), "list"), version.Version+"\n")
	testenv.Write(t, stem+".info", `{"Version": "`+version.Version+`"}`)
	testenv.Write(t, stem+".mod", testenv.Read(t, filepath.Join(dir, "go.mod")))
	archive, err := os.Create(stem + ".zip")
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(zip.CreateFromDir(archive, version, dir), archive.Close()))
}

// commitCheckout makes a repository of the files that are in the checkout now, with a release's tags.
func commitCheckout(t *testing.T, origin string) {
	testenv.Need(t, "git")
	testenv.Shell{T: t, Dir: testenv.Root()}.Run("sh", "-ec", `mkdir "$0"
		git ls-files -co --exclude-standard | while read -r name; do [ ! -e "$name" ] || echo "$name"; done | tar -cT - | tar -xC "$0"
		cd "$0"; git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm test
		git tag v0.1.0; git tag generated/v0.1.0`, origin)
}

// lockHolder prints a line once it has the lock, and holds that until its input ends.
const lockHolder = `package main

import (
	"fmt"
	"io"
	"os"

	sema "` + library + `"
)

func main() {
	permit, err := sema.TryAcquire("app.lock", sema.PoolConfig{})
	fmt.Println("acquired:", err)
	io.Copy(io.Discard, os.Stdin)
	permit.Release()
}
`

// importLibrary imports the library with Go 1.21, into a module that must gain nothing else.
func importLibrary(t *testing.T, env ...string) {
	oldGo := os.Getenv("SEMACONF_GO121")
	if oldGo == "" {
		testenv.Lacks(t, "Go 1.21's go command in SEMACONF_GO121")
	}
	sh := testenv.Shell{T: t, Dir: t.TempDir(), Env: env}.With("GOMODCACHE="+t.TempDir(), "GOROOT=", "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	testenv.Contains(t, sh.Run(oldGo, "version"), "go1.21")
	testenv.Write(t, filepath.Join(sh.Dir, "go.mod"), "module user\n\ngo 1.21\n")
	testenv.Write(t, filepath.Join(sh.Dir, "main.go"), lockHolder)
	sh.Run(oldGo, "get", library+"@latest")
	sh.Run(oldGo, "mod", "tidy")
	if got, want := testenv.Read(t, filepath.Join(sh.Dir, "go.mod")), "module user\n\ngo 1.21\n\nrequire "+library+" v0.1.0\n"; got != want {
		t.Errorf("go.mod is:\n%s\nwant:\n%s", got, want)
	}
	if got, want := sh.Run(oldGo, "list", "-m", "all"), "user\n"+library+" v0.1.0\n"; got != want {
		t.Errorf("the modules are %q, want %q", got, want)
	}
	sh.Run(oldGo, "build", "-o", "holder", ".")

	first := sh.Command("./holder")
	in, inErr := first.StdinPipe()
	out, outErr := first.StdoutPipe()
	testenv.Must(t, errors.Join(inErr, outErr, first.Start()))
	said, _ := bufio.NewReader(out).ReadString('\n')
	testenv.Contains(t, said, "acquired: <nil>")
	testenv.Contains(t, sh.Run("./holder"), "the pool is busy")
	testenv.Must(t, errors.Join(in.Close(), first.Wait()))
	testenv.Contains(t, sh.Run("./holder"), "acquired: <nil>")
}

// No registry is asked for anything: dependencies come from the machine's
// module cache, by way of a new one that keeps the test's version out of it.
func TestInstall(t *testing.T) {
	dir := t.TempDir()
	sh := testenv.Shell{T: t, Dir: dir}
	dependencies := "file://" + filepath.Join(strings.TrimSpace(sh.Run("go", "env", "GOMODCACHE")), "cache", "download")
	sh = sh.With("GOMODCACHE="+filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw -buildvcs=false", "GOSUMDB=off", "GOPROXY="+dependencies)

	origin, proxy := filepath.Join(dir, "origin"), filepath.Join(dir, "proxy")
	commitCheckout(t, origin)
	publish(t, proxy, module.Version{Path: source.Module, Version: "v0.1.0"}, origin)
	publish(t, proxy, module.Version{Path: library, Version: "v0.1.0"}, filepath.Join(origin, "generated"))

	t.Run("the library from a module zip", func(t *testing.T) {
		importLibrary(t, append(sh.Env, "GOPROXY=file://"+proxy)...)
	})

	t.Run("the library from a git URL", func(t *testing.T) {
		importLibrary(t, append(sh.Env, "GOPROXY=direct", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+source.Module)...)
	})

	// The changelog's steps, for a module that got the library as a part of the tool's module.
	t.Run("the library after its move", func(t *testing.T) {
		before := filepath.Join(t.TempDir(), "before")
		sh.Run("sh", "-ec", `git clone -q "$0" "$1"; rm -r "$1/.git" "$1/generated/go.mod"`, origin, before)
		publish(t, filepath.Join(dir, "earlier"), module.Version{Path: source.Module, Version: "v0.0.1"}, before)
		user := testenv.Shell{T: t, Dir: t.TempDir(), Env: sh.Env}.With("GOPROXY=file://" + filepath.Join(dir, "earlier") + "," + dependencies)
		testenv.Write(t, filepath.Join(user.Dir, "go.mod"), "module user\n\ngo 1.26.0\n\nrequire "+source.Module+" v0.0.1\n")
		testenv.Write(t, filepath.Join(user.Dir, "main.go"), lockHolder)
		user.Run("go", "build", "-mod=mod", "-o", os.DevNull, ".")

		user = user.With("GOPROXY=file://" + proxy + "," + dependencies)
		user.Run("go", "mod", "edit", "-droprequire="+source.Module)
		user.Run("go", "get", library+"@latest")
		user.Run("go", "mod", "tidy")
		if got, want := user.Run("go", "list", "-m", "all"), "user\n"+library+" v0.1.0\n"; got != want {
			t.Errorf("the modules are %q, want %q", got, want)
		}
	})

	t.Run("from a module zip", func(t *testing.T) {
		p := newProject(t).with(sh.Env...).with("GOPROXY=file://" + proxy + "," + dependencies)
		bin := t.TempDir()
		p.with("GOBIN="+bin).Run("go", "install", command+"@v0.1.0")
		testenv.Contains(t, p.Run(filepath.Join(bin, "semaconf"), "version"), "semaconf v0.1.0")

		p.Run("go", "get", "-tool", command+"@v0.1.0")
		p = p.with("GOPROXY=off")
		p.mainJob("go tool semaconf")
		testenv.Contains(t, p.Run("go", "tool", "semaconf", "version"), "semaconf v0.1.0")

		// Vendoring must keep the files that the command embeds.
		p.Run("go", "mod", "vendor")
		testenv.Contains(t, p.Run("go", "tool", "semaconf", "generate"), "up to date")
		p.Run("go", "tool", "semaconf", "kit", "--target", "host", "-o", filepath.Join(p.root, "kit"))
	})

	t.Run("from a git URL", func(t *testing.T) {
		sh.T = t
		sh.Run("git", "clone", "-q", "file://"+origin, "clone")
		sh.With("GOBIN="+filepath.Join(dir, "bin")).Run("go", "-C", "clone", "install", "./cmd/semaconf", "./examples/limit")
		sh.Run(filepath.Join(dir, "bin", "limit"), "pool", "--", "true")
		sh.Run("rm", "-rf", "clone", "origin") // The installed command must need neither.
		newProject(t).mainJob(filepath.Join(dir, "bin", "semaconf"))
	})
}
