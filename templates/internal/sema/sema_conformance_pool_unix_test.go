//go:build unix

package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	semfile "github.com/semaconf/semaconf/templates/internal/file"
	semharness "github.com/semaconf/semaconf/templates/internal/harness"
	sempool "github.com/semaconf/semaconf/templates/internal/pool"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The tests in this part of the suite are about Exec.

// semRoleCommand is for a child that goes on to another role, with the same input and output.
func semRoleCommand(role, path string) (*exec.Cmd, error) {
	self, err := semharness.SelfCommand()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self[0], append(self[1:], path, "0")...)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	return cmd, os.Setenv(sematest.RoleEnv, role)
}

func semExecRole(pool *Pool, role, path string) error {
	cmd, err := semRoleCommand(role, path)
	if err != nil {
		return err
	}
	return pool.Exec(cmd.Path, cmd.Args, os.Environ())
}

// newSemExecRole registers a role that takes n permits, calls prepare, and then execs the role next.
func newSemExecRole(name, next string, prepare func(pool *Pool, path string) error) string {
	return sematest.NewRole(name, func(path string, n int) error {
		pool, err := OpenPool(path)
		if err != nil {
			return err
		}
		if _, err := pool.TryAcquireN(n); err != nil {
			return err
		}
		if err := prepare(pool, path); err != nil {
			return err
		}
		return semExecRole(pool, next, path)
	})
}

func semPrepareNothing(*Pool, string) error { return nil }

// The scribbler prints each descriptor that it has of the file at path, and how far that
// is from the file's end. It writes to them all, as a careless script might, and then idles.
var semScribbler = sematest.NewRole("scribbler", func(path string, _ int) error {
	var file, open syscall.Stat_t
	if err := syscall.Stat(path, &file); err != nil {
		return err
	}
	var found []int64
	for fd := 0; fd < 256; fd++ {
		if syscall.Fstat(fd, &open) != nil || open.Dev != file.Dev || open.Ino != file.Ino {
			continue
		}
		offset, err := syscall.Seek(fd, 0, io.SeekCurrent)
		if err != nil {
			return err
		}
		found = append(found, int64(fd), file.Size-offset)
		if _, err := syscall.Write(fd, []byte(strings.Repeat("scribble", 64))); err != nil {
			return err
		}
	}
	fmt.Println(found)
	sematest.AwaitParent()
	return nil
})

var semExecScribbler = newSemExecRole("exec-scribbler", semScribbler, semPrepareNothing)

func TestSemaPoolExecKeepsPermits(t *testing.T) {
	pool, path := newSemTestPool(t, 3)
	program := sematest.StartChild(t, semExecScribbler, path, 2)
	var fd, beforeEnd int
	line := program.Line()
	if _, err := fmt.Sscanf(line, "[%d %d]", &fd, &beforeEnd); err != nil || fd < 10 || beforeEnd > 0 {
		t.Errorf("the descriptors and their distances from the end are %s, want one from 10 up at the end", line)
	}
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2})

	// This waiter opens the file after the stray write.
	waiter := sematest.StartChild(t, semHeavyHolder, path, 3)
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2, Waiting: 1})
	program.Finish()
	waiter.Line()
	waiter.Finish()
}

// Where locks belong to the process, the exec would drop them by closing any of these descriptors.
var semExecAfterReopening = newSemExecRole("exec-after-reopening", semIdler, func(_ *Pool, path string) error {
	second, err := OpenPool(path)
	if err != nil {
		return err
	}
	if _, err := second.TryAcquire(); err != nil {
		return err
	}
	if err := RemovePool(path); !errors.Is(err, ErrBusy) {
		return errors.Join(errors.New("RemovePool did not give ErrBusy"), err)
	}
	return nil
})

func TestSemaPoolExecWithTwoHandles(t *testing.T) {
	pool, path := newSemTestPool(t, 3)
	program := sematest.StartChild(t, semExecAfterReopening, path, 1)
	program.Line()
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2})
	program.Kill()
	semWantStatus(t, pool, PoolStatus{Size: 3})
}

var semExecWhileWaiting = newSemExecRole("exec-while-waiting", semIdler, func(pool *Pool, _ string) error {
	go func() { _, _ = pool.AcquireN(context.Background(), 2) }() // The exec ends it.
	bufio.NewScanner(os.Stdin).Scan()
	time.Sleep(sematest.Brief) // The waiter is then asleep.
	return nil
})

func TestSemaPoolExecLeavesNoQueueEntry(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	program := sematest.StartChild(t, semExecWhileWaiting, path, 1)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 1, Waiting: 1})
	_, err := fmt.Fprintln(program.Stdin)
	sematest.Must(t, err)
	program.Line()
	semTake(t, pool)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2})

	const firstEntry, entries = semfile.LockByte + 1, sempool.PermitBytes - semfile.LockByte - 1
	f, err := semfile.Read(sempool.Noun, path, os.O_RDWR)
	sematest.Must(t, err)
	defer f.Release()
	if locked, err := semfile.Sys.Lock(f, firstEntry, entries); !locked {
		t.Fatalf("the new program still has the lock on a queue entry (%v)", err)
	}
	semfile.Sys.Unlock(f, firstEntry, entries)
}

// This role starts an idler and waits for it. It knows nothing of pools.
var semParentOfIdler = sematest.NewRole("parent-of-idler", func(path string, _ int) error {
	cmd, err := semRoleCommand(semIdler, path)
	if err != nil {
		return err
	}
	return cmd.Run()
})

var semExecParent = newSemExecRole("exec-parent", semParentOfIdler, semPrepareNothing)

func TestSemaPoolExecAndDescendants(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	program := sematest.StartChild(t, semExecParent, path, 1)
	program.Line()
	semWantBusy(t, "while the program lives", pool)
	sematest.Must(t, program.Cmd.Process.Kill())
	_, err := program.Cmd.Process.Wait() // Unlike the command's Wait, this leaves the idler's input open.
	sematest.Must(t, err)
	if semfile.SetOpenFileLock != 0 {
		semWantBusy(t, "while a descendant has the descriptor", pool)
		sematest.Must(t, program.Stdin.Close())
	}
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

func TestSemaPoolFailedExecChangesNothing(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	first := startSemAcquire(sematest.Context(t), t, pool, (*Permit).Release)
	second := sematest.StartChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 2})
	sematest.WantErr(t, "Exec", pool.Exec(path+".absent", []string{"absent"}, nil), fs.ErrNotExist)
	sematest.WantErr(t, "Exec", pool.Exec(path, []string{"no program"}, nil), fs.ErrPermission)

	if got := sematest.StartChild(t, semScribbler, path, 0).Line(); got != "[]" {
		t.Errorf("a child inherited the pool's file: %s", got)
	}
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 2})
	// The second waiter keeps the permit, so the first is served only by going first.
	sematest.Must(t, errors.Join(permit.Release(), <-first))
	second.Line()
	second.Finish()
	sematest.Must(t, pool.Close())
	sematest.WantErr(t, "Exec after Close", pool.Exec(path+".absent", []string{"absent"}, nil), fs.ErrClosed)
}
