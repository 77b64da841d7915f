//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about a pool whose path has another program's lock file.

// describeFile returns all that must stay the same when a file becomes a pool.
func describeFile(t *testing.T, path string) string {
	var stat syscall.Stat_t
	sematest.Must(t, syscall.Lstat(path, &stat))
	return fmt.Sprintf("inode %d, owner %d, group %d, mode %o", stat.Ino, stat.Uid, stat.Gid, stat.Mode)
}

func TestPoolKeepsALockFilesOwner(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		path := testenv.Write(t, filepath.Join(dir, "lock"), "")
		sematest.Must(t, errors.Join(os.Chown(path, nobody, nobody-1), os.Chmod(path, 0o660)))
		before := describeFile(t, path)

		_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
		wantPoolError(t, "asking for a private pool", err, fs.ErrPermission)
		wantCause(t, err, "belongs to user 65534", "660")
		if testenv.Read(t, path) != "" {
			t.Error("the refused file was written to")
		}
		pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Mode: 0o666})
		sematest.Must(t, err)
		sematest.Must(t, pool.Close())
		if after := describeFile(t, path); after != before {
			t.Errorf("the file had %s, and now has %s", before, after)
		}
		testenv.Contains(t, sematest.StartChild(t, tryInFolder, path, 0).Line(), "<nil>")
	})
}

func TestPoolLeavesALockFileOnAFullDisk(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "size=16k") // A part of a pool fits.
		path := testenv.Write(t, filepath.Join(dir, "lock"), "")
		before := describeFile(t, path)
		_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
		sematest.WantErr(t, "OpenOrCreatePool", err, sema.ErrExhausted)
		if after := describeFile(t, path); after != before || testenv.Read(t, path) != "" {
			t.Errorf("the file had %s, and now has %s and %d bytes", before, after, len(testenv.Read(t, path)))
		}
	})
}

func TestPoolSparesALockFileInUse(t *testing.T) {
	const setOpenFileLock = 37
	for name, lock := range map[string]func(fd uintptr) error{
		"flock":        func(fd uintptr) error { return syscall.Flock(int(fd), syscall.LOCK_EX) },
		"shared-flock": func(fd uintptr) error { return syscall.Flock(int(fd), syscall.LOCK_SH) },
		"lockf": func(fd uintptr) error {
			return syscall.FcntlFlock(fd, setOpenFileLock, &syscall.Flock_t{Type: syscall.F_WRLCK})
		},
		"first-byte": func(fd uintptr) error {
			return syscall.FcntlFlock(fd, setOpenFileLock, &syscall.Flock_t{Type: syscall.F_WRLCK, Len: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := sematest.TempDir(t) + "/lock"
			other, err := os.Create(path)
			sematest.Must(t, err)
			sematest.Must(t, lock(other.Fd()))
			_, err = sema.OpenOrCreatePool(path, sema.PoolConfig{})
			for _, err := range []error{err, sema.RemovePool(path)} {
				wantPoolError(t, "using the path", err, sema.ErrBusy)
				wantCause(t, err, "a program has locked the file")
			}
			sematest.Must(t, other.Close())
			take(t, awaitNewPool(t, path, 1))
		})
	}
}

// A program that opened its lock file before that became a pool must not run beside the pool's holder.
func TestPoolKeepsOutALateFlock(t *testing.T) {
	path := sematest.TempDir(t) + "/lock"
	other, err := os.Create(path)
	sematest.Must(t, err)
	defer func() { _ = other.Close() }()
	take(t, awaitNewPool(t, path, 1))
	sematest.WantErr(t, "flock", syscall.Flock(int(other.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func TestPoolSaysWhatToDoAboutOtherLockFiles(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		in := func(name string) string { return filepath.Join(dir, name) }
		testenv.Write(t, in("pid"), "4121\n")
		testenv.Write(t, in("roots"), "")
		testenv.Write(t, in("original"), "")
		sematest.Must(t, errors.Join(os.Chmod(in("pid"), 0o666), os.Chmod(in("roots"), 0o644), os.Chmod(in("original"), 0o666),
			os.Link(in("original"), in("linked")), os.Symlink("pid", in("symlink")), os.Mkdir(in("folder"), 0o777)))
		for name, says := range map[string][]string{
			"pid":     {"holds something else", "process ID", "delete it"},
			"roots":   {"belongs to user 0 and has mode 644", "chmod"},
			"linked":  {"second name", "delete it"},
			"symlink": {"symbolic link", "give the path that it leads to"},
			"folder":  {"not a regular file", "choose another path"},
		} {
			before := describeFile(t, in(name))
			testenv.Contains(t, sematest.StartChild(t, tryInFolder, in(name), 0).Line(), says...)
			if after := describeFile(t, in(name)); after != before {
				t.Errorf("%s had %s, and now has %s", name, before, after)
			}
		}
	})
}

func TestSetsCallsNameThoseForAPool(t *testing.T) {
	_, path := newTestPool(t, 1)
	_, err := sema.Open(path)
	for _, err := range []error{err, sema.Remove(path)} {
		sematest.WantErr(t, "using a pool as a set", err, sema.ErrMismatch)
		wantCause(t, err, "OpenPool or RemovePool")
	}
}
