//go:build linux && sema_faults && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Whatever an accident leaves behind, the next call deals with it or says what to do.

func TestPowerCut(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		sh := testenv.Shell{T: t, Dir: dir}
		mount := func(image string) string {
			at := t.TempDir()
			if o := sh.Try(testenv.Need(t, "mount"), "-o", "loop", image, at); o.Status != 0 {
				testenv.Lacks(t, "a loop device: "+o.Stderr)
			}
			t.Cleanup(func() { semMust(t, syscall.Unmount(at, syscall.MNT_DETACH)) })
			return at
		}
		sh.Run(testenv.Need(t, "mkfs.ext4"), "-q", "disk", "8M")
		disk := mount("disk")
		set, err := Create(filepath.Join(disk, "set"), Config{Len: 100})
		semMust(t, err)
		// The journal is written every few seconds, long before a file's data.
		// Syncing the folder brings that moment forward. The copy is what a power cut leaves.
		folder, err := os.Open(disk)
		semMust(t, errors.Join(err, folder.Sync(), folder.Close()))
		sh.Run("cp", "disk", "after")
		semMust(t, errors.Join(Remove(filepath.Join(disk, "set")), set.Close()))

		path := filepath.Join(mount("after"), "set")
		_, err = os.Stat(path)
		semMust(t, err)
		set, err = OpenOrCreate(path, Config{Len: 100})
		semMust(t, err)
		semMust(t, errors.Join(Remove(path), set.Close()))
	})
}

func TestEmptyFileIsExplained(t *testing.T) {
	path := testenv.Write(t, filepath.Join(t.TempDir(), "set"), "")
	_, eitherErr := OpenOrCreate(path, Config{})
	_, createErr := Create(path, Config{})
	for _, err := range []error{eitherErr, createErr, Remove(path)} {
		testenv.Contains(t, fmt.Sprint(err), "is empty", "can be deleted")
	}
}

func TestChangeOfOwner(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		user := startAgent(t, path, 0)
		user.want("ok", "nobody")
		semMust(t, os.Chown(path, nobody, nobody))
		if Kind == "unnamed" { // It has no system objects to belong to someone else.
			user.want("ok", "either")
			user.want("ok", "remove")
			return
		}
		_, mend, _ := strings.Cut(fmt.Sprint(Remove(path)), "run: ")
		testenv.Contains(t, user.want("permission", "either")+mend, "chown 0 "+path)
		holder.want("ok", "post")
		testenv.Shell{T: t}.Run("sh", "-c", mend)
		semMust(t, Remove(path))

		// Once its objects have gone, either of them can replace it.
		for _, next := range []agent{user, startAgent(t, path, 0)} {
			set, err := Create(path, Config{})
			semMust(t, errors.Join(err, set.Close(), os.Chown(path, nobody, nobody)))
			removeIPC(t)
			next.want("ok", "either")
			next.want("ok", "remove")
		}
	})
}

func TestAnotherBackendsSetNamesTheCommand(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		h := newSemHeader(1, 0, semABI())
		h.ABI = [len(h.ABI)]byte{}
		copy(h.ABI[:], "sysv elsewhere")
		path := testenv.Write(t, filepath.Join(dir, "it's"), string(h.encode()))
		_, err := OpenOrCreate(path, Config{})
		for _, err := range []error{err, Remove(path)} {
			semWantErr(t, "another back end's set", err, ErrMismatch)
			testenv.Contains(t, fmt.Sprint(err), "semaconf remove '"+dir+`/it'\''s'`)
		}

		// Deleting such a draft would strand the objects that it names.
		draft := testenv.Write(t, hiddenStem(dir)+".new", string(h.encode()))
		_, err = Create(filepath.Join(dir, "set"), Config{})
		testenv.Contains(t, fmt.Sprint(err), "semaconf remove "+draft)
	})
}

func TestRemoveWithNoFreeInodes(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "nr_inodes=8")
		path := filepath.Join(dir, "set")
		set, err := Create(path, Config{})
		for i := 0; err == nil; i++ {
			err = os.WriteFile(fmt.Sprint(path, i), nil, 0o600)
		}
		semWantErr(t, "filling the folder", err, syscall.ENOSPC)
		semMust(t, errors.Join(Remove(path), set.Close()))
		_, err = os.Lstat(path)
		semWantErr(t, "the set's file", err, fs.ErrNotExist)
	})
}
