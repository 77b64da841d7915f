// Package dirlock keeps two runs of semaconf from working in one folder at once.
package dirlock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// BusyName is the file by which a folder is locked. It exists only while the
// lock is held, or after its holder was killed.
const BusyName = ".semaconf-busy"

// Lock waits until no other run of semaconf is working in dir.
// A process that dies gives the lock up.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	path := filepath.Join(dir, BusyName)
	for {
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file; delete it", path)
		}
		lock := flock.New(path, flock.SetPermissions(0o666))
		if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
		// The last holder may have deleted the file between our open and our lock.
		held, _ := lock.Stat()
		if named, _ := os.Stat(path); os.SameFile(held, named) {
			return func() {
				// Windows deletes the file only once no one has it open.
				if err, _ := os.Remove(path), lock.Unlock(); err != nil {
					_ = os.Remove(path)
				}
			}, nil
		}
		_ = lock.Unlock()
	}
}
