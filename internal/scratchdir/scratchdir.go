// Package scratchdir finds the folders that semaconf builds programs in.
package scratchdir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// cacheEnv names the variable that moves the cache folder.
const cacheEnv = "SEMACONF_CACHE"

// Cache returns semaconf's folder in the user's cache. It may not exist yet.
func Cache() (string, error) {
	if dir := os.Getenv(cacheEnv); dir != "" {
		return filepath.Abs(filepath.Join(dir, "semaconf"))
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "semaconf"), err
}

const (
	prefix = "semaconf-build-"

	// A folder is locked by one file before it gets the other, so one that is just being made is safe.
	lockName = "in-use"
	markName = "semaconf-temporary"
)

// New makes a folder for one run, and returns it with the function that removes it. It is in the
// cache if that can be written, since programs may not be allowed to run in the temporary folder.
func New() (dir string, remove func(), err error) {
	parent, err := Cache()
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err == nil {
		dir, err = os.MkdirTemp(parent, prefix)
	}
	if err != nil {
		if parent, err = filepath.Abs(os.TempDir()); err == nil {
			dir, err = os.MkdirTemp(parent, prefix)
		}
	}
	if err != nil {
		return "", nil, fmt.Errorf("no folder to build in; set %s to a writable one: %w", cacheEnv, err)
	}
	removeAbandoned(parent)
	inUse := flock.New(filepath.Join(dir, lockName))
	_, _ = inUse.TryLock()                                     // If locks do not work here, no other run can take this one either.
	_ = os.WriteFile(filepath.Join(dir, markName), nil, 0o600) // If nothing can be written, the build says so.
	return dir, func() { release(dir, inUse) }, nil
}

func release(dir string, inUse *flock.Flock) {
	_ = inUse.Unlock()
	_ = os.RemoveAll(dir) // A temporary folder that stays does no harm.
}

// removeAbandoned removes the folders of runs that were killed.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if _, err := os.Lstat(filepath.Join(dir, markName)); err == nil {
			inUse := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDWR))
			if abandoned, _ := inUse.TryLock(); abandoned {
				release(dir, inUse)
			}
		}
	}
}
