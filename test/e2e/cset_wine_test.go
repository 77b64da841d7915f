//go:build linux && (amd64 || arm64) && matrix

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCrossCSetUnderWine(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		c := newProject(t).with(testenv.Wine(t)...).cTool(t, "x86_64-w64-mingw32-gcc", "win32")
		c.path = "set"
		c.semaconf(0, "kit --target windows/amd64 -o kit.exe")
		user, identities := c.start("create=3 post=1 post=2 post=2 identify hold")
		if got := c.wantReport("c-set win32 live true 0 1 2", "wine", "kit.exe"); got != identities {
			t.Errorf("inspect names %q, and semaconf_identify %q", got, identities)
		}
		user.finish()
		c.wantReport("c-set win32 dead false", "wine", "kit.exe")
		c.path = filepath.Join(c.Dir, "set")
		c.refuses("nothing here can reach")
		c.Run("wine", "kit.exe", "remove", "set")
		c.wantGone()
	})
}
