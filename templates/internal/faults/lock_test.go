//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// These tests are about the locks round Create and Remove.

// hiddenStem returns the start of the names of root's lock and draft for dir/set.
func hiddenStem(dir string) string {
	hash := fnv.New64a()
	hash.Write([]byte("set"))
	return filepath.Join(dir, fmt.Sprintf(".sema-0-%016x", hash.Sum64()))
}

// The kernel takes a process for one thread when it looks for deadlocks among
// record locks, so it sees one when two goroutines each hold a lock.
var churnBesideOwnLock = sematest.NewRole("churn-beside-lock", func(path string, rounds int) error {
	own, err := os.OpenFile(path+".own", os.O_RDWR|os.O_CREATE, 0o600)
	go func() {
		for {
			if syscall.FcntlFlock(own.Fd(), syscall.F_SETLKW, &syscall.Flock_t{Type: syscall.F_WRLCK}) == nil {
				time.Sleep(200 * time.Microsecond)
				_ = syscall.FcntlFlock(own.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_UNLCK})
			}
		}
	}()
	for ; rounds > 0 && (err == nil || errors.Is(err, fs.ErrNotExist)); rounds-- {
		var set *sema.Set
		if set, err = sema.OpenOrCreate(path, sema.Config{}); err != nil {
			return err
		}
		err = errors.Join(set.Close(), sema.Remove(path))
	}
	if errors.Is(err, fs.ErrNotExist) { // The other process removed the set first.
		return nil
	}
	return err
})

func TestOwnRecordLocksDoNotInterfere(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := "/dev/shm/set"
		a, b := sematest.StartChild(t, churnBesideOwnLock, path, 1500), sematest.StartChild(t, churnBesideOwnLock, path, 1500)
		a.Finish()
		b.Finish()
		sematest.Must(t, os.Remove(path+".own"))
	})
}

func TestStoppedCreatorBlocksOnlyItsPath(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		wait.Patience = time.Second
		dir := t.TempDir()
		path := filepath.Join(dir, "set")
		peer := sematest.StartChild(t, churn, path, 0)
		peer.Line()
		for stop(t, peer); !exists(hiddenStem(dir)+".new") || exists(path); stop(t, peer) {
			resume(t, peer)
			spinFor(300 * time.Microsecond)
		}
		blocked := make(chan error, 3)
		go func() { _, err := sema.Create(path, sema.Config{}); blocked <- err }()
		go func() { _, err := sema.OpenOrCreate(path, sema.Config{}); blocked <- err }()
		go func() { blocked <- sema.Remove(path) }()
		time.Sleep(sematest.Brief)

		time.AfterFunc(sematest.Ample/4, func() { _ = peer.Cmd.Process.Kill() }) // This ends a hang.
		newTestSet(t, sema.Config{})
		said := ""
		for range 3 {
			err := <-blocked
			sematest.WantErr(t, "a call behind a stopped peer", err, os.ErrDeadlineExceeded)
			said += fmt.Sprint(err)
		}
		testenv.Contains(t, said, "waiting for the process that has locked "+hiddenStem(dir))
		peer.Kill()
		sematest.WantErr(t, "Remove", sema.Remove(path), fs.ErrNotExist)
		removeGlibcTemps(t)
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Root and the owner have different lock files. A Remove that is slow to delete
// the set that it opened must not delete the next one instead.
func TestRemoveAcrossUsersDeletesOnlyWhatItEnded(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		testenv.Mount(t, dir, 0, "mode=1777")
		path := filepath.Join(dir, "set")
		owner, root := startAgent(t, path, 0), startAgent(t, path, 0)
		owner.want("ok", "nobody")
		for round := range 600 {
			owner.want("ok", "create")
			root.send("remove")
			spinFor(time.Duration(round%200) * time.Microsecond)
			root.stop()
			owner.want("ok", "close")
			owner.send("remove")
			resume := time.AfterFunc(5*time.Millisecond, root.resume) // Root may have the file locked.
			owner.answer()
			owner.want("ok", "either")
			if resume.Stop() {
				root.resume()
			}
			root.answer()
			if got := owner.do("value"); got.class == "ok" && !exists(path) {
				t.Fatalf("round %d: the new set's file was deleted under it", round)
			}
			owner.want("ok", "close")
			if got := owner.do("remove"); got.class != "ok" && !strings.Contains(got.text, "no such file") {
				t.Fatal(got)
			}
		}
	})
}
