//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about what other programs do to a file that is open.

func TestFileHandleKeepsItsOwnPath(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		// This leaves two handles on one file, opened by its old name and its new one.
		rename := func(name string) (byOld, byNew mutexHandle) {
			path := filepath.Join(dir, name)
			byOld = k.mustOpen(t, path)
			sematest.Must(t, os.Rename(path, path+".moved"))
			return byOld, k.mustOpen(t, path+".moved")
		}
		closed, afterClosed := rename("closed")
		kept, besideKept := rename("kept")
		sematest.Must(t, closed.Close())
		k.mustOpen(t, filepath.Join(dir, "closed"))
		k.mustOpen(t, filepath.Join(dir, "kept"))

		if !comesTrue(func() bool { return errors.Is(readOnlyCall(kept), sema.ErrRemoved) }) {
			t.Error("a handle did not hear of another file at its path")
		}
		time.Sleep(noticeTime / 3) // The watcher looks at every handle again.
		sematest.Must(t, errors.Join(takeAndGiveBack(afterClosed), takeAndGiveBack(besideKept)))
		for _, name := range []string{"closed.moved", "kept.moved"} {
			sematest.Must(t, takeAndGiveBack(k.mustOpen(t, filepath.Join(dir, name))))
		}
	})
}

// readOnlyCall makes a call that takes nothing, so nothing is lost if the handle ends during it.
func readOnlyCall(m mutexHandle) (err error) {
	switch m := m.(type) {
	case setAsMutex:
		_, err = m.At(0).Value()
	case poolAsMutex:
		_, err = m.Status()
	}
	return err
}

// systemd-tmpfiles spares a file on which it cannot get an exclusive flock.
func TestFileInUseIsSparedByCleaners(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path, flock := filepath.Join(dir, "file"), testenv.Need(t, "flock")
		wantSpared := func(when string, want bool) {
			t.Helper()
			o := testenv.Shell{T: t, Dir: dir}.Try(flock, "-xn", path, "true")
			if spared := o.Status != 0; spared != want || o.Stderr != "" {
				t.Errorf("%s: spared is %t, want %t. %s", when, spared, want, o.Stderr)
			}
		}
		creator := k.mustOpen(t, path)
		wantSpared("while its creator has it open", true)
		opener := k.mustOpen(t, path)
		_, err := opener.take(sematest.Context(t))
		sematest.Must(t, errors.Join(err, creator.Close()))
		wantSpared("while a second handle holds it", true)
		sematest.Must(t, opener.Close())
		wantSpared("after the last Close", false)
	})
}

// The cleaner of macOS's /tmp goes by a file's times alone.
func TestFileTimesAreRefreshed(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		openAged := func(name string, age time.Duration) (path string) {
			path = filepath.Join(dir, name)
			k.mustOpen(t, path)
			sematest.Must(t, os.Chtimes(path, time.Now().Add(-age), time.Now().Add(-age)))
			return path
		}
		ages := func(path string) (accessed, modified time.Duration) {
			var stat syscall.Stat_t
			sematest.Must(t, syscall.Stat(path, &stat))
			return time.Since(time.Unix(stat.Atim.Unix())), time.Since(time.Unix(stat.Mtim.Unix()))
		}
		const recently = 20 * time.Minute
		recent, old := openAged("recent", recently), openAged("old", 72*time.Hour)
		if !comesTrue(func() bool {
			accessed, modified := ages(old)
			return max(accessed, modified) < recently
		}) {
			t.Error("the times of an open file stayed three days old")
		}
		time.Sleep(sematest.Brief)
		if _, modified := ages(recent); modified < recently {
			t.Errorf("a file was refreshed after only %v", recently)
		}
	})
}

// A short job may be over before the watcher's first look.
func TestFileTimesAreFreshFromTheStart(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		path, longAgo := filepath.Join(dir, "file"), time.Now().AddDate(0, 0, -30)
		sematest.Must(t, errors.Join(k.mustOpen(t, path).Close(), os.Chtimes(path, longAgo, longAgo)))
		k.mustOpen(t, path)
		info, err := os.Stat(path)
		sematest.Must(t, err)
		if age := time.Since(info.ModTime()); age > time.Hour {
			t.Errorf("a file that has just been opened is %v old", age)
		}
	})
}

// idleRole opens the file, takes it if n is 1, and makes no call until its input ends.
// Then every call must fail.
func idleRole(k mutexKind) string {
	return sematest.NewRole("idle-"+k.name, func(path string, n int) error {
		m, err := k.open(path)
		var giveBack func() error
		if err == nil && n == 1 {
			giveBack, err = m.take(context.Background())
		}
		if err != nil {
			return err
		}
		fmt.Println("ready")
		sematest.AwaitParent()
		if giveBack != nil && giveBack() == nil {
			return errors.New("giving back succeeded")
		}
		for call, err := range everyCallOn(m) {
			if err == nil {
				return fmt.Errorf("%s succeeded", call)
			}
		}
		return m.Close()
	})
}

var idleRoles = map[string]string{"set": idleRole(setsAsMutexes), "pool": idleRole(poolsAsMutexes)}

// everyCallOn returns the error of each call on m. On a set it uses the last semaphore.
func everyCallOn(m mutexHandle) map[string]error {
	if set, ok := m.(setAsMutex); ok {
		s := set.At(set.Len() - 1)
		postErr := s.Post() // This comes first, so that Wait cannot block on a live set.
		calls := callsOn(s)
		calls["the first Post"] = postErr
		return calls
	}
	pool := m.(poolAsMutex)
	_, tryErr := pool.TryAcquire()
	_, statusErr := pool.Status()
	resizeErr := pool.Resize(3)
	return map[string]error{"TryAcquire": tryErr, "Status": statusErr, "Resize": resizeErr, "Acquire": takeAndGiveBack(pool)}
}

func TestFileTruncatedUnderIdleProcess(t *testing.T) {
	forSetsAndPools(t, func(t *testing.T, k mutexKind, dir string) {
		var children []*sematest.Child
		for _, percentLeft := range []int{0, 50} {
			path := filepath.Join(dir, fmt.Sprint(percentLeft))
			sematest.Must(t, k.mustOpen(t, path).Close())
			for holds := range 2 {
				child := sematest.StartChild(t, idleRoles[k.name], path, holds)
				child.Line()
				children = append(children, child)
			}
			whole := testenv.Read(t, path)
			defer testenv.Write(t, path, whole) // Only a whole file can be removed.
			sematest.Must(t, os.Truncate(path, int64(len(whole)*percentLeft/100)))
		}
		time.Sleep(noticeTime)
		for _, child := range children {
			child.Finish()
		}
	})
}
