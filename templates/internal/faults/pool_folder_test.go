//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about the lock on a pool's folder, which keeps the limit at a path.

func becomeNobody() error {
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody))
}

// This role works in the pool's folder as an ordinary user. It prints whether it got a permit, and keeps any.
var tryInFolder = sematest.NewRole("try-in-folder", func(path string, _ int) error {
	if err := errors.Join(os.Chdir(filepath.Dir(path)), becomeNobody()); err != nil {
		return err
	}
	pool, err := sema.OpenOrCreatePool(filepath.Base(path), sema.PoolConfig{})
	var permit *sema.Permit
	if err == nil {
		permit, err = pool.TryAcquire()
	}
	fmt.Println(err)
	sematest.AwaitParent()
	if permit != nil {
		_ = pool.Close()
	}
	return nil
})

func TestPoolBelowAClosedFolder(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		path := filepath.Join(dir, "closed", "work", "p")
		sematest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Chown(filepath.Dir(path), nobody, nobody)))
		testenv.Contains(t, sematest.StartChild(t, tryInFolder, path, 0).Line(), "<nil>")
		sematest.Must(t, os.Remove(path))
		testenv.Contains(t, sematest.StartChild(t, tryInFolder, path, 0).Line(), "an earlier pool")
	})
}

func TestPoolInAFolderThatCannotBeRead(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		sematest.Must(t, os.Chmod(dir, 0o733))
		path := filepath.Join(dir, "p")
		testenv.Contains(t, sematest.StartChild(t, tryInFolder, path, 0).Line(), "<nil>")
		testenv.Contains(t, sematest.StartChild(t, tryInFolder, path, 0).Line(), "busy")
	})
}

// This role takes a permit with only n descriptors to spare, and prints the outcome.
var holdWithFewDescriptors = sematest.NewRole("few-descriptors", func(path string, n int) error {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		return err
	}
	if _, err := os.ReadFile("/dev/null"); err != nil { // The runtime now has its own descriptors.
		return err
	}
	var used []int
	for fd, err := syscall.Dup(0); err == nil; fd, err = syscall.Dup(0) {
		used = append(used, fd)
	}
	for _, fd := range used[len(used)-n:] {
		_ = syscall.Close(fd)
	}
	pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
	if err != nil {
		fmt.Println("exhausted:", errors.Is(err, sema.ErrExhausted), err)
		return nil
	}
	_, err = pool.TryAcquire()
	fmt.Println("held:", err)
	sematest.AwaitParent()
	return pool.Close()
})

func TestPoolWithoutADescriptorForItsFolder(t *testing.T) {
	t.Parallel()
	for _, exists := range []bool{false, true} {
		for spare := 1; ; spare++ {
			dir := sematest.TempDir(t)
			path := filepath.Join(dir, "p")
			if exists {
				sematest.Must(t, awaitNewPool(t, path, 1).Close())
			}
			outcome := sematest.StartChild(t, holdWithFewDescriptors, path, spare).Line()
			if outcome == "held: <nil>" {
				sematest.Must(t, os.Remove(path))
				_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
				sematest.WantErr(t, fmt.Sprint("OpenOrCreatePool beside a holder that had ", spare, " descriptors"), err, sema.ErrBusy)
				break
			}
			if left, _ := os.ReadDir(dir); !strings.HasPrefix(outcome, "exhausted: true") || !exists && len(left) > 0 || spare > 6 {
				t.Fatalf("with %d descriptors: %s, and the folder has %v", spare, outcome, left)
			}
		}
	}
}

func TestPoolMovedUsedAndDeleted(t *testing.T) {
	for _, folder := range []string{"same-folder", "other-folder"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			p, q := sematest.TempDir(t)+"/p", sematest.TempDir(t)+"/q"
			if folder == "same-folder" {
				q = filepath.Dir(p) + "/q"
			}
			sematest.Must(t, awaitNewPool(t, p, 1).Close())
			holder := sematest.StartChild(t, holderRole, p, 0)
			holder.Line()
			sematest.Must(t, os.Rename(p, q))
			user := awaitNewPool(t, q, 1)
			wantBusy(t, "at the new path", user)
			sematest.Must(t, errors.Join(user.Close(), os.Remove(q)))

			_, err := sema.OpenOrCreatePool(q, sema.PoolConfig{})
			wantPoolError(t, "OpenOrCreatePool beside the holder", err, sema.ErrBusy)
			holder.Kill()
			take(t, awaitNewPool(t, q, 1))
		})
	}
}

func TestPoolWithTwoNamesIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	sematest.Must(t, errors.Join(pool.Close(), os.Link(path, path+".second")))
	sematest.StartChild(t, holderRole, path, 0).Line()
	wantBusy(t, "by the second name", awaitNewPool(t, path+".second", 1))
	if word := testenv.Read(t, path+".second")[152:156]; word == "\x00\x00\x00\x00" {
		t.Error("the pool does not remember that it has two names")
	}
}

// A lookCounter counts the calls of Err, which a pool makes whenever it looks at its first waiter.
type lookCounter struct {
	context.Context
	looks atomic.Int64
}

func (c *lookCounter) Err() error {
	c.looks.Add(1)
	return c.Context.Err()
}

// lockFolder takes a record lock on all of a folder, as another program might.
func lockFolder(t *testing.T, dir string) (unlock func()) {
	const setOpenFileLock = 37
	folder, err := os.Open(dir)
	sematest.Must(t, err)
	t.Cleanup(func() { _ = folder.Close() })
	set := func(kind int16) {
		sematest.Must(t, syscall.FcntlFlock(folder.Fd(), setOpenFileLock, &syscall.Flock_t{Type: kind}))
	}
	set(syscall.F_RDLCK)
	return func() { set(syscall.F_UNLCK) }
}

func TestPoolWaiterSleepsWithoutItsFolder(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	sematest.Must(t, os.Rename(path, path+".moved"))
	time.Sleep(noticeTime) // An idle pool has then let go of its old name.
	unlock := lockFolder(t, filepath.Dir(path))
	ctx := &lookCounter{Context: sematest.Context(t)}
	began := time.Now()
	done := startAcquire(ctx, t, pool, (*sema.Permit).Release)
	time.Sleep(time.Second)
	// A waiter that polls looks 200 times a second.
	if rate := float64(ctx.looks.Load()) / time.Since(began).Seconds(); rate > 1000 || len(done) > 0 {
		t.Errorf("the waiter makes %.0f looks a second, and %d waits have ended", rate, len(done))
	}
	unlock()
	sematest.Must(t, <-done)
}

func TestPoolNamesALockOnItsWholeFolder(t *testing.T) {
	t.Parallel()
	dir := sematest.TempDir(t)
	unlock := lockFolder(t, dir)
	_, err := sema.OpenOrCreatePool(dir+"/p", sema.PoolConfig{})
	wantPoolError(t, "OpenOrCreatePool", err, sema.ErrBusy)
	wantCause(t, err, "another program has a record lock on the pool's folder")
	unlock()
	take(t, awaitNewPool(t, dir+"/p", 1))
}

// wantCause requires that the error says all of says, and blames no earlier pool.
func wantCause(t *testing.T, err error, says ...string) {
	t.Helper()
	testenv.Contains(t, fmt.Sprint(err), says...)
	if strings.Contains(fmt.Sprint(err), "earlier pool") {
		t.Errorf("%q blames an earlier pool", err)
	}
}

var execAfterRelease = sematest.NewRole("exec-after-release", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	permit, err := pool.TryAcquire()
	if err != nil {
		return err
	}
	return errors.Join(permit.Release(), pool.Exec("/bin/sh", []string{"sh", "-c", "echo started; read line; true"}, nil))
})

func TestPoolExecWithNoPermitKeepsNoOneOut(t *testing.T) {
	for _, harm := range []string{"deleted", "emptied"} {
		t.Run(harm, func(t *testing.T) {
			t.Parallel()
			pool, path := newTestPool(t, 1)
			sematest.Must(t, pool.Close())
			sematest.StartChild(t, execAfterRelease, path, 0).Line()
			sematest.Must(t, harms[harm](path))
			pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
			sematest.Must(t, err)
			take(t, pool)
			sematest.Must(t, pool.Close())
		})
	}
}

var printOpenError = sematest.NewRole("print-open-error", func(path string, _ int) error {
	_, err := sema.OpenOrCreatePool(path, sema.PoolConfig{})
	fmt.Println(err)
	return nil
})

// openUnderStrace returns the error of a process whose system calls are tampered with.
func openUnderStrace(t *testing.T, path string, flags ...string) string {
	strace := testenv.Need(t, "strace")
	child := sematest.StartChild(t, printOpenError, path, 0, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = strace, slices.Concat([]string{"strace", "-f", "-o", os.DevNull}, flags, cmd.Args)
	})
	defer child.Finish()
	return child.Line()
}

// No NFS server can be had here, so only the kernel's name for the file system is changed.
func TestPoolNamesANetworkFileSystem(t *testing.T) {
	t.Parallel()
	for name, magic := range map[string]string{"NFS": "69690000", "SMB": "424d53fe"} {
		path := sematest.TempDir(t) + "/p"
		testenv.Contains(t, openUnderStrace(t, path, "-e", "inject=fstatfs:poke_exit=@arg2="+magic), "is on "+name, "local file system")
		_, err := os.Lstat(path)
		sematest.WantErr(t, "looking for the refused pool", err, fs.ErrNotExist)
	}
}

func TestPoolFailsWithoutALockThatItNeeds(t *testing.T) {
	t.Parallel()
	pool, path := newTestPool(t, 1)
	sematest.Must(t, pool.Close())
	testenv.Contains(t, openUnderStrace(t, path, "-e", "inject=flock:error=ENOLCK"), "flock", "the limit on file locks")
	testenv.Contains(t, openUnderStrace(t, path, "-P", filepath.Dir(path), "-e", "inject=fcntl:error=ENOLCK"), "cannot lock the pool's folder")
}

// BenchmarkScaleOfPools opens and closes many pools of one folder, and of a folder each.
// The difference is the kernel's, which keeps a folder's locks in a list.
func BenchmarkScaleOfPools(b *testing.B) {
	for _, folders := range []string{"one-folder", "a-folder-each"} {
		for _, n := range []int{400, 4000} {
			b.Run(fmt.Sprint(folders, "/", n), func(b *testing.B) {
				dir, err := os.MkdirTemp("/dev/shm", "pools")
				sematest.Must(b, err)
				defer func() { sematest.Must(b, os.RemoveAll(dir)) }()
				paths := make([]string, n)
				for i := range paths {
					if paths[i] = filepath.Join(dir, fmt.Sprint(i)); folders == "a-folder-each" {
						sematest.Must(b, os.Mkdir(paths[i], 0o700))
						paths[i] += "/p"
					}
				}
				openAll := func() {
					pools := make([]*sema.Pool, n)
					for i, path := range paths {
						pools[i], err = sema.OpenOrCreatePool(path, sema.PoolConfig{})
						sematest.Must(b, err)
					}
					for _, pool := range pools {
						sematest.Must(b, pool.Close())
					}
				}
				openAll()
				for b.Loop() {
					openAll()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/pool")
			})
		}
	}
}
