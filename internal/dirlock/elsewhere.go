package dirlock

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// lockElsewhere stands in where a folder itself cannot be locked.
// It keeps out only this user's runs on this machine.
func lockElsewhere(dir string) (unlock func(), err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("semaconf-%d-%.8x.lock", os.Getuid(), sha256.Sum256([]byte(dir)))
	return lockedfile.MutexAt(filepath.Join(os.TempDir(), name)).Lock()
}
