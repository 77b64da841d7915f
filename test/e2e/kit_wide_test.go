//go:build linux && wide

package e2e

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideKitsForAList(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, "kit --target host,windows/amd64,js -o kits/")
	testenv.Contains(t, p.Run("ls", "kits"), "kit-"+strings.Replace(host, "/", "-", 1)+"\n", "kit-windows-amd64.exe\n")
	testenv.Contains(t, p.semaconf(2, "kit --target host,windows/amd64 -o one").Stderr, "-o one/")
	testenv.Contains(t, p.semaconf(2, "kit --target host,ios/arm64 -o some/").Stderr, "ios/arm64")
	testenv.Contains(t, p.Run("ls", "some"), "kit-")

	testenv.Contains(t, p.semaconf(0, "kit --target windows/amd64 -o win").Stderr, `.\win.exe`)
	p.read("win.exe")
}
