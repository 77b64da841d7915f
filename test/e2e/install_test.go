//go:build linux && install

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

const command = source.Module + "/cmd/semaconf"

// No registry is asked for anything: dependencies come from the machine's
// module cache, by way of a new one that keeps the test's version out of it.
func TestInstall(t *testing.T) {
	dir := t.TempDir()
	sh := testenv.Shell{T: t, Dir: dir}
	dependencies := "file://" + filepath.Join(strings.TrimSpace(sh.Run("go", "env", "GOMODCACHE")), "cache", "download")
	sh = sh.With("GOMODCACHE="+filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw -buildvcs=false", "GOSUMDB=off", "GOPROXY="+dependencies)

	version := module.Version{Path: source.Module, Version: "v0.1.0"}
	versions := filepath.Join(dir, "proxy", source.Module, "@v")
	testenv.Write(t, filepath.Join(versions, "list"), "v0.1.0\n")
	testenv.Write(t, filepath.Join(versions, "v0.1.0.info"), `{"Version": "v0.1.0"}`)
	testenv.Write(t, filepath.Join(versions, "v0.1.0.mod"), testenv.Read(t, filepath.Join(testenv.Root(), "go.mod")))
	archive, err := os.Create(filepath.Join(versions, "v0.1.0.zip"))
	testenv.Must(t, err)
	testenv.Must(t, zip.CreateFromDir(archive, version, testenv.Root()))
	testenv.Must(t, archive.Close())

	t.Run("from a module zip", func(t *testing.T) {
		p := newProject(t).with(sh.Env...).with("GOPROXY=file://" + filepath.Join(dir, "proxy") + "," + dependencies)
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
		git, origin := testenv.Need(t, "git"), filepath.Join(dir, "origin")
		testenv.Must(t, zip.Unzip(origin, version, archive.Name()))
		// In a worktree, .git is a file, which the zip keeps. It would lead git to commit in the real repository.
		testenv.Must(t, os.RemoveAll(filepath.Join(origin, ".git")))
		sh.Run("sh", "-ec", `cd "$0"; git init -q; git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm test`, origin)
		sh.Run(git, "clone", "-q", "file://"+origin, "clone")
		sh.With("GOBIN="+filepath.Join(dir, "bin")).Run("go", "-C", "clone", "install", "./cmd/semaconf")
		sh.Run("rm", "-rf", "clone", "origin") // The installed command must need neither.
		newProject(t).mainJob(filepath.Join(dir, "bin", "semaconf"))
	})
}
