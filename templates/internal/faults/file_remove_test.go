//go:build linux && sema_faults

package faults

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// These tests are about creating and removing that is slow, fails, or is cut short.

// With next to no patience, any creation outlasts it.
func TestFileCreatedSlowlyIsNoTimeOut(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		defer func(usual time.Duration) { wait.Patience = usual }(wait.Patience)
		wait.Patience = time.Nanosecond
		sematest.Must(t, takeAndGiveBack(k.mustOpen(t, filepath.Join(dir, "file"))))
	})
}

func flagRemovedByHand(file *os.File) error {
	_, err := file.WriteAt(binary.NativeEndian.AppendUint32(nil, 1), offsetOfRemoved)
	return err
}

// This does by hand what Remove had done when it was killed.
func TestFileFlaggedByAKilledRemove(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path := filepath.Join(dir, "file")
		if k.name == "set" && sema.Kind == "unnamed" { // The other kinds are slow to make at this length.
			set, err := sema.Create(path, sema.Config{Len: 200_000, Value: 1})
			sematest.Must(t, err)
			sematest.Must(t, set.Close())
		}
		m := k.mustOpen(t, path)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		sematest.Must(t, err)
		sematest.Must(t, errors.Join(flagRemovedByHand(file), file.Close()))

		if set, ok := m.(setAsMutex); ok { // A Post takes the quick path, which may be the last to hear.
			comesTrue(func() bool { return set.At(set.Len()-1).Post() != nil })
		}
		for call, err := range everyCallOn(m) {
			sematest.WantErr(t, call, err, sema.ErrRemoved)
		}
		sematest.WantErr(t, "taking", takeAndGiveBack(m), sema.ErrRemoved)
		sematest.Must(t, k.remove(path))
	})
}

// A container that is given only the file has it as a mount point.
func TestFileSurvivesAFailedRemoval(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path, mounted := filepath.Join(dir, "file"), testenv.Write(t, filepath.Join(sweptFolder(t), "file"), "")
		outside := k.mustOpen(t, path)
		sematest.Must(t, syscall.Mount(path, mounted, "", syscall.MS_BIND, ""))
		defer func() { sematest.Must(t, syscall.Unmount(mounted, syscall.MNT_DETACH)) }()
		inside := k.mustOpen(t, mounted)

		sematest.WantErr(t, "removing a mount point", k.remove(mounted), syscall.EBUSY)
		if dead := wordInFile(t, path, offsetOfRemoved); dead != 0 {
			t.Errorf("the dead flag is %d", dead)
		}
		sematest.Must(t, errors.Join(takeAndGiveBack(outside), takeAndGiveBack(inside)))
		for _, name := range []string{path, mounted} {
			sematest.Must(t, takeAndGiveBack(k.mustOpen(t, name)))
		}
	})
}

// useAndRemovePool acquires and releases a permit, and then tries to remove the pool.
func useAndRemovePool(path string) (removed bool, err error) {
	pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	permit, err := pool.Acquire(context.Background())
	if errors.Is(err, sema.ErrRemoved) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := permit.Release(); err != nil {
		return false, err
	}
	if err = sema.RemovePool(path); errors.Is(err, sema.ErrBusy) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// This role goes on for n milliseconds, and until it has removed the pool once.
var raceReleaseAndRemove = sematest.NewRole("release-and-remove", func(path string, n int) error {
	until := time.Now().Add(time.Duration(n) * time.Millisecond)
	for removedOnce := false; !removedOnce || time.Now().Before(until); {
		removed, err := useAndRemovePool(path)
		if err != nil {
			return err
		}
		removedOnce = removedOnce || removed
	}
	return nil
})

// A pool cannot be removed while a permit is held, so no Release can find that it was.
func TestFileRemovalNeverFailsARelease(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "") // A disk would allow far fewer rounds.
		path := filepath.Join(dir, "file")
		var children []*sematest.Child
		for range 4 {
			children = append(children, sematest.StartChild(t, raceReleaseAndRemove, path, 1000))
		}
		for _, child := range children {
			child.Finish()
		}
		sematest.Must(t, poolsAsMutexes.mustOpen(t, path).Close())
		sematest.Must(t, sema.RemovePool(path))
	})
}

// onOneCPU keeps body to the first processor that this process may use.
func onOneCPU(body func() error) (err error) {
	onDoomedThread(func() {
		var allowed, first unix.CPUSet
		if err = unix.SchedGetaffinity(0, &allowed); err != nil {
			return
		}
		for cpu := 0; first.Count() == 0; cpu++ {
			if allowed.IsSet(cpu) {
				first.Set(cpu)
			}
		}
		if err = unix.SchedSetaffinity(0, &first); err == nil {
			err = body()
		}
	})
	return err
}

// The race above seldom hits the moment after the permit's lock is dropped. Here the
// remover sleeps on that lock, on the same processor, so it mostly runs at that moment.
func TestFileRemovedDuringARelease(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := filepath.Join(sweptFolder(t), "file")
		for range 30 {
			pool := poolsAsMutexes.mustOpen(t, path)
			file, err := os.OpenFile(path, os.O_RDWR, 0)
			sematest.Must(t, err)
			release, err := pool.take(sematest.Context(t))
			sematest.Must(t, err)
			marked := make(chan error, 1)
			go func() {
				marked <- onOneCPU(func() error {
					permit := unix.Flock_t{Type: unix.F_WRLCK, Start: offsetOfPermitLocks, Len: 1}
					return errors.Join(unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLKW, &permit), flagRemovedByHand(file))
				})
			}()
			err = onOneCPU(func() error {
				time.Sleep(sematest.Brief / 4)
				return release()
			})
			sematest.Must(t, errors.Join(err, <-marked, file.Close(), pool.Close(), sema.RemovePool(path)))
		}
	})
}
