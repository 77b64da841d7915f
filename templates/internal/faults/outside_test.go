//go:build linux && sema_faults

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// What other programs, and the machine's limits, can do to a set.

// removeIPC does what systemd does at logout.
func removeIPC(t *testing.T) {
	testenv.Shell{T: t}.Run(testenv.Need(t, "ipcrm"), "--all=sem")
	files, _ := filepath.Glob("/dev/shm/*")
	for _, file := range files {
		sematest.Must(t, os.Remove(file))
	}
}

func TestRemovedFromOutside(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "set")
		if sema.Kind == "unnamed" { // An unnamed set is only a file, so it is at risk only in /dev/shm.
			path = "/dev/shm/set"
		}
		old, err := sema.Create(path, sema.Config{})
		sematest.Must(t, err)
		waiter := sematest.StartChild(t, awaitRemoval, path, 0)
		waiter.Line()
		removeIPC(t)

		_, err = sema.Open(path)
		sematest.WantErr(t, "Open", err, fs.ErrNotExist)
		testenv.Contains(t, waiter.Line(), "RemoveIPC")
		waiter.Finish()
		sematest.WantErr(t, "Post to the old set", old.At(0).Post(), sema.ErrRemoved)

		fresh, err := sema.OpenOrCreate(path, sema.Config{Value: 2})
		sematest.Must(t, err)
		if got := drain(t, fresh.At(0)); got != 2 {
			t.Errorf("the new set has a count of %d, want 2", got)
		}
		sematest.Must(t, errors.Join(sema.Remove(path), fresh.Close(), old.Close()))
	})
}

func TestBriefWaitsNoticeADeletedFile(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		set, path := newTestSet(t, sema.Config{})
		sematest.Must(t, os.Remove(path))
		err := context.DeadlineExceeded
		for giveUp := time.Now().Add(sematest.Ample); errors.Is(err, context.DeadlineExceeded) && time.Now().Before(giveUp); {
			ctx, cancel := context.WithTimeout(context.Background(), sematest.Brief)
			err = set.At(0).Wait(ctx)
			cancel()
		}
		sematest.WantErr(t, "Wait", err, sema.ErrRemoved)
		removeIPC(t) // With the file gone, Remove cannot find the objects.
	})
}

func TestFileFromBeforeAReboot(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		first, path := newTestSet(t, sema.Config{})
		needDisk(t, path)
		testenv.Cover(t, "/proc/sys/kernel/random/boot_id", "01234567-89ab-cdef-0123-456789abcdef\n")
		// So far this is only a container with a boot ID of its own.
		set, err := sema.Open(path)
		sematest.Must(t, err)
		sematest.Must(t, set.Close())

		// A real restart also ends every user of the set, and the system's objects.
		sematest.Must(t, first.Close())
		removeIPC(t)
		_, err = sema.Open(path)
		sematest.WantErr(t, "Open", err, sema.ErrRemoved)
		set, err = sema.OpenOrCreate(path, sema.Config{Value: 1})
		sematest.Must(t, err)
		if got := drain(t, set.At(0)); got != 1 {
			t.Errorf("the new set has a count of %d, want 1", got)
		}
	})
}

func TestFullFileSystem(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "size=16k")
		tooLong := 1000
		if sema.Kind != "unnamed" { // The file does not grow with the set.
			tooLong = 0
			defer testenv.Fill(t, dir)()
		}
		_, err := sema.Create(filepath.Join(dir, "set"), sema.Config{Len: tooLong})
		sematest.WantErr(t, "Create", err, sema.ErrExhausted)
		sematest.WantErr(t, "Create", err, syscall.ENOSPC)
		if left, _ := filepath.Glob(filepath.Join(dir, ".*")); len(left) > 0 {
			t.Errorf("files left behind: %v", left)
		}
	})
}

func TestSystemLimits(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "17 60 100 10")
		testenv.Mount(t, "/dev/shm", 0, "size=256k")
		set, _ := newTestSet(t, sema.Config{Len: 40, Value: 1})
		for i := range set.Len() {
			if got := drain(t, set.At(i)); got != 1 {
				t.Fatalf("At(%d) has a count of %d, want 1", i, got)
			}
		}
		before := len(testenv.Leftovers(t, "/dev/shm"))
		_, err := sema.Create(filepath.Join(t.TempDir(), "set"), sema.Config{Len: 40})
		if sema.Kind == "unnamed" { // Neither limit applies to unnamed semaphores.
			sematest.Must(t, err)
			return
		}
		sematest.WantErr(t, "Create", err, sema.ErrExhausted)
		testenv.Contains(t, fmt.Sprint(err), "not the disk", map[string]string{"sysv": `SEMMNS) is reached; see sysctl kernel.sem, now "17 60 100 10"`, "named": "/dev/shm is full"}[sema.Kind])
		if after := len(testenv.Leftovers(t, "/dev/shm")); after != before {
			t.Errorf("the failed Create left %d objects", after-before)
		}
	})
}

func TestLongPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	set, err := sema.Create(path, sema.Config{Len: 2})
	sematest.Must(t, err)
	if name := set.At(1).Identity().Name; len(name) > 14 {
		t.Errorf("the system name %q is too long for NetBSD", name)
	}
	sematest.Must(t, errors.Join(sema.Remove(path), set.Close()))
}

// There are more semaphores than threads, and two waiters on each.
var awaitTruncation = sematest.NewRole("await-truncation", func(path string, _ int) error {
	set, err := sema.Open(path)
	if err != nil {
		return err
	}
	done := make(chan error, 2*set.Len())
	for i := range cap(done) {
		go func() { done <- set.At(i / 2).Wait(context.Background()) }()
	}
	for stacks := make([]byte, 1<<22); ; time.Sleep(time.Millisecond) { // A call that is in WaitOn is past the quick path.
		if bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(").WaitOn(")) >= cap(done)-len(done) {
			break
		}
	}
	fmt.Println("ready")
	for range cap(done) {
		if err := <-done; !errors.Is(err, sema.ErrRemoved) {
			return fmt.Errorf("got error %w from Wait, want ErrRemoved", err)
		}
	}
	return set.Close()
})

func testTruncatedUnderWaiters(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		for _, percentLeft := range []int{0, 50} {
			_, path := newTestSet(t, sema.Config{Len: 100})
			waiters := sematest.StartChild(t, awaitTruncation, path, 0)
			waiters.Line()
			whole := testenv.Read(t, path)
			defer testenv.Write(t, path, whole) // Only a whole file can be removed.
			sematest.Must(t, os.Truncate(path, int64(len(whole)*percentLeft/100)))
			waiters.Finish()
		}
	})
}
