//go:build unix

package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// unix implements [System], which documents its methods.
type unix struct{}

func init() { Sys, errPathTaken = unix{}, fmt.Errorf("%w", syscall.EEXIST) }

func (unix) Identify(path string) (fs.FileInfo, error) { return os.Lstat(path) }
func (unix) Delete(path string) error                  { return os.Remove(path) }

func (unix) User() uint32 { return uint32(os.Geteuid()) }

func (unix) Owner(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

func (unix) FileID(info fs.FileInfo) (device, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), uint64(stat.Ino) //nolint:unconvert // The fields' types differ by port.
}

func (unix) LinkCount(fd *os.File) (int, error) {
	info, err := fd.Stat()
	if err != nil {
		return 0, base.WithoutPath(err)
	}
	return int(info.Sys().(*syscall.Stat_t).Nlink), nil
}

func (unix) Open(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
}

func (unix) Map(fd *os.File, size int) ([]byte, error) {
	mem, err := syscall.Mmap(int(fd.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return mem, os.NewSyscallError("mmap", err)
}

func (unix) Unmap(mem []byte) { _ = syscall.Munmap(mem) } // It fails only for memory that is not a mapping.

func (unix) publish(draft, path string) error {
	err := os.Link(draft, path)
	// Android and some file systems have no hard links.
	// There the draft is renamed. That relies on the lock from lockPath,
	// which keeps out only this user's processes.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		if _, err = os.Lstat(path); err == nil {
			return errPathTaken
		} else if errors.Is(err, fs.ErrNotExist) {
			err = os.Rename(draft, path)
		}
	}
	if errors.Is(err, syscall.EEXIST) {
		return errPathTaken
	}
	return errors.Unwrap(err)
}

// checkDeletable checks that the file at path can be deleted, by giving it a second name and deleting that.
// A file that is a mount point cannot be given a second name. Without hard links, the check learns nothing.
func (unix) checkDeletable(path, secondName string) error {
	err := os.Link(path, secondName)
	if err == nil {
		return base.WithoutPath(os.Remove(secondName))
	} else if errors.Is(err, syscall.EXDEV) {
		return fmt.Errorf("%w: the file is a mount point", syscall.EBUSY)
	}
	return nil
}

// Absolute does not clean the path, which would change the meaning of ".." after a link.
func (unix) Absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if dir, err := syscall.Getwd(); err == nil {
		return dir + "/" + path
	}
	return "" // The watcher then never finds anything at the path.
}

func (unix) Explain(err error) error {
	var limit string
	switch err = base.WithoutPath(err); {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return base.Caused(fmt.Errorf("%w: %w", err, errNoRoom), base.ErrExhausted)
	case errors.Is(err, syscall.EFBIG):
		limit = "the file is over the limit on file size (ulimit -f)"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		limit = "the limit on open files (ulimit -n) is reached"
	case errors.Is(err, syscall.ENOMEM):
		limit = "the limit on memory or mappings (ulimit -v; on Linux, vm.max_map_count) is reached"
	case errors.Is(err, syscall.ENOLCK):
		limit = "the limit on file locks (on OpenBSD, kern.maxlocksperuid) is reached, or the file system has none"
	default:
		return err
	}
	return base.Caused(fmt.Errorf("%w: %s", err, limit), base.ErrExhausted)
}
