//go:build unix && sema && sema_permits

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
)

// The tests in this part of the suite are about Exec.

// semRoleCommand is for a child that goes on to another role, with the same input and output.
func semRoleCommand(role, path string) (*exec.Cmd, error) {
	self, err := SelfCommand()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self[0], append(self[1:], path, "0")...)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	return cmd, os.Setenv(semRoleEnv, role)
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
	return newSemRole(name, func(path string, n int) error {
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
var semScribbler = newSemRole("scribbler", func(path string, _ int) error {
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
	awaitSemParent()
	return nil
})

var semExecScribbler = newSemExecRole("exec-scribbler", semScribbler, semPrepareNothing)

func TestSemaPoolExecKeepsPermits(t *testing.T) {
	pool, path := newSemTestPool(t, 3)
	program := startSemChild(t, semExecScribbler, path, 2)
	var fd, beforeEnd int
	line := program.line()
	if _, err := fmt.Sscanf(line, "[%d %d]", &fd, &beforeEnd); err != nil || fd < 10 || beforeEnd > 0 {
		t.Errorf("the descriptors and their distances from the end are %s, want one from 10 up at the end", line)
	}
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2})

	// This waiter opens the file after the stray write.
	waiter := startSemChild(t, semHeavyHolder, path, 3)
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2, Waiting: 1})
	program.finish()
	waiter.line()
	waiter.finish()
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
	program := startSemChild(t, semExecAfterReopening, path, 1)
	program.line()
	semWantStatus(t, pool, PoolStatus{Size: 3, Held: 2})
	program.kill()
	semWantStatus(t, pool, PoolStatus{Size: 3})
}

var semExecWhileWaiting = newSemExecRole("exec-while-waiting", semIdler, func(pool *Pool, _ string) error {
	go func() { _, _ = pool.AcquireN(context.Background(), 2) }() // The exec ends it.
	bufio.NewScanner(os.Stdin).Scan()
	time.Sleep(semBrief) // The waiter is then asleep.
	return nil
})

func TestSemaPoolExecLeavesNoSeat(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	program := startSemChild(t, semExecWhileWaiting, path, 1)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 1, Waiting: 1})
	_, err := fmt.Fprintln(program.stdin)
	semMust(t, err)
	program.line()
	semTake(t, pool)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2})
	if pool.impl.isAnyTaken(poolRange{0, poolSeats}) {
		t.Error("the new program still has the lock on a seat")
	}
}

// This role starts an idler and waits for it. It knows nothing of pools.
var semParentOfIdler = newSemRole("parent-of-idler", func(path string, _ int) error {
	cmd, err := semRoleCommand(semIdler, path)
	if err != nil {
		return err
	}
	return cmd.Run()
})

var semExecParent = newSemExecRole("exec-parent", semParentOfIdler, semPrepareNothing)

func TestSemaPoolExecAndDescendants(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	program := startSemChild(t, semExecParent, path, 1)
	program.line()
	semWantBusy(t, "while the program lives", pool)
	semMust(t, program.cmd.Process.Kill())
	_, err := program.cmd.Process.Wait() // Unlike the command's Wait, this leaves the idler's input open.
	semMust(t, err)
	if fcntlSetOpenFileLock != 0 {
		semWantBusy(t, "while a descendant has the descriptor", pool)
		semMust(t, program.stdin.Close())
	}
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

func TestSemaPoolFailedExecChangesNothing(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	first := startSemAcquire(semContext(t), t, pool, (*Permit).Release)
	second := startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 2})
	semWantErr(t, "Exec", pool.Exec(path+".absent", []string{"absent"}, nil), fs.ErrNotExist)

	if got := startSemChild(t, semScribbler, path, 0).line(); got != "[]" {
		t.Errorf("a child inherited the pool's file: %s", got)
	}
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 2})
	// The second waiter keeps the permit, so the first is served only by going first.
	semMust(t, errors.Join(permit.Release(), <-first))
	second.line()
	second.finish()
	semMust(t, pool.Close())
	semWantErr(t, "Exec after Close", pool.Exec(path+".absent", []string{"absent"}, nil), fs.ErrClosed)
}
