//go:build linux && matrix

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCrossLimitRunsAChildOnWindows(t *testing.T) {
	p := newProject(t).with(testenv.Wine(t)...)
	testenv.Shell{T: t, Dir: testenv.Root()}.With("GOOS=windows", "GOARCH=amd64").Run("go", "build", "-o", filepath.Join(p.Dir, "limit.exe"), "./examples/limit")
	out := p.Want(7, "wine", "limit.exe", "-n", "4", "-w", "2", "pool", "--", "cmd", "/c", "echo %LIMIT_INDEXES% & exit 7")
	testenv.Contains(t, out.Stdout, "0,1")
	p.Want(127, "wine", "limit.exe", "pool", "--", "no-such-command")
	p.Want(124, "wine", "limit.exe", "-w", "4", "pool", "--", `.\limit.exe`, "-try", "pool", "--", "cmd", "/c", "exit")
}
