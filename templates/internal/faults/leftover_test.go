//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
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
			t.Cleanup(func() { sematest.Must(t, syscall.Unmount(at, syscall.MNT_DETACH)) })
			return at
		}
		sh.Run(testenv.Need(t, "mkfs.ext4"), "-q", "disk", "8M")
		disk := mount("disk")
		set, err := sema.Create(filepath.Join(disk, "set"), sema.Config{Len: 100})
		sematest.Must(t, err)
		// The journal is written every few seconds, long before a file's data.
		// Syncing the folder brings that moment forward. The copy is what a power cut leaves.
		folder, err := os.Open(disk)
		sematest.Must(t, errors.Join(err, folder.Sync(), folder.Close()))
		sh.Run("cp", "disk", "after")
		sematest.Must(t, errors.Join(sema.Remove(filepath.Join(disk, "set")), set.Close()))

		path := filepath.Join(mount("after"), "set")
		_, err = os.Stat(path)
		sematest.Must(t, err)
		set, err = sema.OpenOrCreate(path, sema.Config{Len: 100})
		sematest.Must(t, err)
		sematest.Must(t, errors.Join(sema.Remove(path), set.Close()))
	})
}

func TestEmptyFileIsExplained(t *testing.T) {
	path := testenv.Write(t, filepath.Join(t.TempDir(), "set"), "")
	_, eitherErr := sema.OpenOrCreate(path, sema.Config{})
	_, createErr := sema.Create(path, sema.Config{})
	for _, err := range []error{eitherErr, createErr, sema.Remove(path)} {
		testenv.Contains(t, fmt.Sprint(err), "is empty", "can be deleted")
	}
}

func TestChangeOfOwner(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		user := startAgent(t, path, 0)
		user.want("ok", "nobody")
		sematest.Must(t, os.Chown(path, nobody, nobody))
		if sema.Kind == "unnamed" { // It has no system objects to belong to someone else.
			user.want("ok", "either")
			user.want("ok", "remove")
			return
		}
		_, mend, _ := strings.Cut(fmt.Sprint(sema.Remove(path)), "run: ")
		testenv.Contains(t, user.want("permission", "either")+mend, "chown 0 "+path)
		holder.want("ok", "post")
		testenv.Shell{T: t}.Run("sh", "-c", mend)
		sematest.Must(t, sema.Remove(path))

		// Once its objects have gone, either of them can replace it.
		for _, next := range []agent{user, startAgent(t, path, 0)} {
			set, err := sema.Create(path, sema.Config{})
			sematest.Must(t, errors.Join(err, set.Close(), os.Chown(path, nobody, nobody)))
			removeIPC(t)
			next.want("ok", "either")
			next.want("ok", "remove")
		}
	})
}

func TestAnotherBackendsSetNamesTheCommand(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		h := file.Header{Format: 1, Len: 1, Token: file.NewToken(), Created: time.Now().Unix()}
		copy(h.Magic[:], "SEMACONF")
		copy(h.ABIText[:], "sysv elsewhere")
		path := testenv.Write(t, filepath.Join(dir, "it's"), string(h.Encode()))
		_, err := sema.OpenOrCreate(path, sema.Config{})
		for _, err := range []error{err, sema.Remove(path)} {
			sematest.WantErr(t, "another back end's set", err, sema.ErrMismatch)
			testenv.Contains(t, fmt.Sprint(err), "semaconf remove '"+dir+`/it'\''s'`)
		}

		// Deleting such a draft would strand the objects that it names.
		draft := testenv.Write(t, hiddenStem(dir)+".new", string(h.Encode()))
		_, err = sema.Create(filepath.Join(dir, "set"), sema.Config{})
		testenv.Contains(t, fmt.Sprint(err), "semaconf remove "+draft)
	})
}

func TestRemoveWithNoFreeInodes(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "nr_inodes=8")
		path := filepath.Join(dir, "set")
		set, err := sema.Create(path, sema.Config{})
		for i := 0; err == nil; i++ {
			err = os.WriteFile(fmt.Sprint(path, i), nil, 0o600)
		}
		sematest.WantErr(t, "filling the folder", err, syscall.ENOSPC)
		sematest.Must(t, errors.Join(sema.Remove(path), set.Close()))
		_, err = os.Lstat(path)
		sematest.WantErr(t, "the set's file", err, fs.ErrNotExist)
	})
}
