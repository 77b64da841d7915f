package file_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// holdFile opens a file as a virus scanner may, so that no one can rename or delete it.
func holdFile(t *testing.T, path string) (letGo func()) {
	fd, err := file.OpenWin32File(path, syscall.GENERIC_READ, syscall.FILE_SHARE_READ|syscall.FILE_SHARE_WRITE, syscall.OPEN_EXISTING, 0)
	sematest.Must(t, err)
	return func() { _ = fd.Close() }
}

func TestBrieflyHeldFileIsWaitedFor(t *testing.T) {
	for name, call := range map[string]func(path string) error{
		"publish":        func(path string) error { return file.Publish(path, path+".new") },
		"checkDeletable": func(path string) error { return file.CheckDeletable(path, "") },
		"delete":         file.Delete,
	} {
		path := filepath.Join(sematest.TempDir(t), "file")
		sematest.Must(t, os.WriteFile(path, nil, 0o600))
		time.AfterFunc(100*time.Millisecond, holdFile(t, path))
		if err := call(path); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRemoveOfHeldFileGivesTheCause(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "set")
	set, err := sema.Create(path, sema.Config{})
	sematest.Must(t, err)
	defer func() { sematest.Must(t, errors.Join(sema.Remove(path), set.Close())) }()
	defer holdFile(t, path)()
	if err := sema.Remove(path); !errors.Is(err, file.ErrSharingViolation) || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("Remove gave %v", err)
	}
	sematest.Must(t, set.At(0).Post())
}
