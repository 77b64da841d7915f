package operator

import (
	"errors"
	"io/fs"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sys/winsem"
)

// tryCLock takes the exclusive lock of sema_impl.c, unless another's lock is in the way.
func tryCLock(f *file.File) (locked bool, err error) { return file.Sys.Lock(f, cHeaderSize, 1) }

// isCLocked reports whether any process has a lock on the file. The only way to ask is to try.
func isCLocked(f *file.File) (bool, error) {
	locked, err := tryCLock(f)
	if locked {
		file.Sys.Unlock(f, cHeaderSize, 1)
	}
	return !locked, err
}

// objectsOf fails unless the set's semaphores can be reached from here.
func (Operator) objectsOf(s *cSet) (cObjects, error) {
	if s.kind != "win32" {
		return nil, s.unreachable()
	}
	return cWin32{}, nil
}

type cWin32 struct{}

func (cWin32) describe(all []semaphoreDescription) error {
	for i := range all {
		sem, err := winsem.Open(all[i].Name)
		if errors.Is(err, fs.ErrNotExist) {
			return base.Caused(errors.New("its semaphores ended with their last handles"), base.ErrRemoved)
		} else if err != nil {
			return err
		}
		if n, err := sem.Count(); err == nil {
			all[i].Count = &n
		}
		sem.Close()
	}
	return nil
}

// Windows destroys a semaphore with its last handle.
func (cWin32) destroy() error { return nil }
