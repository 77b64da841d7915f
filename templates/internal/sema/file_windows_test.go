//go:build sema

package sema

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// holdFile opens a file as a virus scanner may, so that no one can rename or delete it.
func holdFile(t *testing.T, path string) (letGo func()) {
	fd, err := openWin32File(path, syscall.GENERIC_READ, syscall.FILE_SHARE_READ|syscall.FILE_SHARE_WRITE, syscall.OPEN_EXISTING, 0)
	semMust(t, err)
	return func() { _ = fd.Close() }
}

func TestBrieflyHeldFileIsWaitedFor(t *testing.T) {
	for name, call := range map[string]func(path string) error{
		"publishFile":    func(path string) error { return publishFile(path, path+".new") },
		"checkDeletable": func(path string) error { return checkDeletable(path, "") },
		"deleteFile":     deleteFile,
	} {
		path := filepath.Join(semTempDir(t), "file")
		semMust(t, os.WriteFile(path, nil, 0o600))
		time.AfterFunc(100*time.Millisecond, holdFile(t, path))
		if err := call(path); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRemoveOfHeldFileGivesTheCause(t *testing.T) {
	set, path := newSemTestSet(t, Config{})
	defer holdFile(t, path)()
	if err := Remove(path); !errors.Is(err, errSharingViolation) || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("Remove gave %v", err)
	}
	semMust(t, set.At(0).Post())
}
