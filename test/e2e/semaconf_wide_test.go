//go:build linux && wide

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/testenv"
)

// The checkout itself may have changes, or no history, so this test makes a repository of its own.
func TestWideVersionNamesTheCommit(t *testing.T) {
	t.Parallel()
	git, dir := testenv.Need(t, "git"), t.TempDir()
	testenv.Shell{T: t, Dir: testenv.Root()}.Run("sh", "-c", `cp -r go.mod go.sum *.go platforms.yaml cmd internal templates "$0"`, dir)
	in := testenv.Shell{T: t, Dir: dir}
	in.Run(git, "init", "-q")
	in.Run(git, "add", "-A")
	in.Run(git, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "all")
	commit := strings.TrimSpace(in.Run(git, "rev-parse", "HEAD"))
	version := func() string {
		program := filepath.Join(t.TempDir(), "semaconf")
		in.Run("go", "build", "-buildvcs=true", "-o", program, "./cmd/semaconf")
		return in.Run(program, "version")
	}
	testenv.Contains(t, version(), "\ncommit "+commit+"\n", fmt.Sprintf("\noutput revision %d\n", config.Revision))
	testenv.Write(t, filepath.Join(dir, "notes"), "")
	testenv.Contains(t, version(), "\ncommit "+commit+", with changes\n")
}
