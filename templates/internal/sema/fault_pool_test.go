//go:build linux && sema_faults && sema && sema_permits

package sema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/testenv"
)

// within fails if the quickest of three tries takes longer than is promised.
// One slow try shows only that the machine was busy.
func within(t *testing.T, promised time.Duration, try func() time.Duration) {
	t.Helper()
	quickest := try()
	for i := 1; i < 3 && quickest > promised; i++ {
		quickest = min(quickest, try())
	}
	if quickest > promised {
		t.Errorf("it took %v, and %v is promised", quickest, promised)
	}
}

func inNamespaces(flags uintptr) func(*exec.Cmd) {
	return func(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags} }
}

// Both children are process 1.
func TestPoolDeadHolderInAnotherNamespace(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		pool, path := newSemTestPool(t, 1)
		within(t, 250*time.Millisecond, func() time.Duration {
			holder := startSemChild(t, semHolder, path, 0, inNamespaces(syscall.CLONE_NEWPID))
			holder.line()
			next := startSemChild(t, semHolder, path, 0, inNamespaces(syscall.CLONE_NEWPID|syscall.CLONE_NEWIPC))
			semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
			holder.kill()
			began := time.Now()
			next.line()
			defer next.finish()
			return time.Since(began)
		})
	})
}

func TestPoolStoppedWaitersArePassedOver(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		pool, path := newSemTestPool(t, 1)
		within(t, time.Second, func() time.Duration {
			permit := semTake(t, pool)
			var stopped []*semChild
			for i := range 3 {
				stopped = append(stopped, startSemChild(t, semHolder, path, 0))
				semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
			}
			for _, c := range stopped {
				c.stop()
			}
			began := time.Now()
			semMust(t, permit.Release())
			semWantBusy(t, "before the waiters' seats have lapsed", pool)
			permit, err := pool.Acquire(semContext(t))
			took := time.Since(began)
			semMust(t, errors.Join(err, permit.Release()))

			// They hold no one up a second time, and have their places when they go on.
			permit = semTake(t, pool)
			for _, c := range stopped {
				c.resume()
			}
			semEventually(t, "the seats' renewal", func() bool {
				seats, now := &pool.impl.mem.seats, poolNow()
				return seats[0].isRenewed(now) && seats[1].isRenewed(now) && seats[2].isRenewed(now)
			})
			semMust(t, permit.Release())
			for _, c := range stopped {
				c.line()
				c.finish()
			}
			return took
		})
	})
}

func TestPoolTicketsWrap(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	pool.impl.mem.tickets.Store(math.MaxUint32 - 1)
	permit := semTake(t, pool)
	var children []*semChild
	for i := range 3 {
		children = append(children, startSemChild(t, semHolder, path, 0))
		semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
	}
	semMust(t, permit.Release())
	for _, c := range children {
		c.line()
		c.finish()
	}
}

func TestPoolHearsOfItsFile(t *testing.T) {
	for name, displace := range map[string]func(string) error{"deleted": os.Remove, "renamed": func(path string) error { return os.Rename(path, path+".old") }} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				old, path := newSemTestPool(t, 1)
				permit := semTake(t, old)
				waiting := startSemAcquire(semContext(t), t, old, (*Permit).Release)
				semMust(t, displace(path))
				fresh, err := OpenOrCreatePool(path, PoolConfig{})
				semMust(t, err)
				semTake(t, fresh)
				time.Sleep(noticeTime)
				_, err = old.Status()
				for _, err := range []error{err, <-waiting, permit.Release()} {
					semWantErr(t, "a call on the old pool", err, ErrRemoved)
				}
				// Looking at the new file must not have dropped the permit that is held there.
				startSemChild(t, semHolder, path, 0)
				semWantStatus(t, fresh, PoolStatus{Size: 1, Held: 1, Waiting: 1})
				semMust(t, fresh.Close())
			})
		})
	}
}

var churnPools = newSemRole("churn-pools", func(path string, _ int) error {
	fmt.Println("ready")
	for {
		pool, err := OpenOrCreatePool(path, PoolConfig{Size: 3})
		if err != nil {
			return err
		}
		if err := errors.Join(pool.Close(), RemovePool(path)); err != nil {
			return err
		}
	}
})

func TestPoolKilledCreatorsLeaveNothing(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		dir := t.TempDir()
		testenv.Mount(t, dir, 0, "nr_inodes=12")
		path := filepath.Join(dir, "pool")
		for i := range 200 {
			child := startSemChild(t, churnPools, path, 0)
			child.line()
			spinFor(time.Duration(i*13) * time.Microsecond)
			if child.kill(); child.stderr.Len() > 0 {
				t.Fatalf("the child failed: %s", &child.stderr)
			}
		}
		pool, err := OpenOrCreatePool(path, PoolConfig{Size: 3})
		semMust(t, err)
		semWantStatus(t, pool, PoolStatus{Size: 3})
		fillers := 0
		for os.WriteFile(fmt.Sprint(path, fillers), nil, 0o600) == nil {
			fillers++
		}
		semMust(t, errors.Join(pool.Close(), RemovePool(path)))
		if left, _ := os.ReadDir(dir); len(left) != fillers {
			t.Errorf("files left behind: %v", left)
		}
		removeGlibcTemps(t)
	})
}

var poolAsNobody = newSemRole("pool-nobody", func(path string, _ int) error {
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
		return err
	}
	pool, err := OpenPool(path)
	if err == nil {
		_, err = pool.Acquire(context.Background())
	}
	removeErr := RemovePool(path)
	fmt.Println(errors.Is(err, fs.ErrPermission), errors.Is(removeErr, fs.ErrPermission))
	fmt.Println(err, removeErr)
	return nil
})

func TestPoolModeDecidesWhoGetsIn(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		for mode, want := range map[fs.FileMode]string{0: "true true", 0o666: "false true"} {
			path := filepath.Join(dir, "pool")
			pool, err := OpenOrCreatePool(path, PoolConfig{Mode: mode})
			semMust(t, err)
			other := startSemChild(t, poolAsNobody, path, 0)
			if got := other.line(); got != want {
				t.Errorf("Mode %#o: Acquire and RemovePool refused are %q, want %q", mode, got, want)
			}
			if text := strings.ReplaceAll(other.line(), dir, "DIR"); semSetWords.MatchString(text) {
				t.Errorf("%q should speak of pools alone", text)
			}
			other.finish()
			semMust(t, errors.Join(pool.Close(), RemovePool(path)))
		}
	})
}

// refuseLocks makes each attempt of this thread to lock the descriptor's file fail with ENOLCK.
func refuseLocks(fd uintptr) error {
	const load, jumpIfEqual, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	first := uint32(16) // The offset in struct seccomp_data of the first argument's low half.
	if cpu.IsBigEndian {
		first += 4
	}
	// The arguments alone pick out the call, whose number differs on 32-bit systems.
	rules := []unix.SockFilter{
		{Code: load, K: first},
		{Code: jumpIfEqual, K: uint32(fd), Jf: 4},
		{Code: load, K: first + 8},
		{Code: jumpIfEqual, K: unix.F_OFD_SETLK, Jt: 1},
		{Code: jumpIfEqual, K: syscall.F_SETLK, Jf: 1},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(syscall.ENOLCK)},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
	}
	filter := unix.SockFprog{Len: uint16(len(rules)), Filter: &rules[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := syscall.Syscall(syscall.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}

func TestPoolOutOfLocks(t *testing.T) {
	pool, _ := newSemTestPool(t, 2)
	ctx := semContext(t)
	var filterErr, tryErr, waitErr error
	onDoomedThread(func() {
		filterErr = refuseLocks(pool.impl.file.fd.Fd())
		_, tryErr = pool.TryAcquire()
		_, waitErr = pool.AcquireN(ctx, 2)
	})
	semMust(t, filterErr)
	for _, err := range []error{tryErr, waitErr} {
		semWantPoolError(t, "acquiring with no locks left", err, ErrExhausted)
		testenv.Contains(t, err.Error(), "limit on file locks", "kern.maxlocksperuid")
	}
	semTakeN(t, pool, 2)
}

// Another process can take a permit between a search and the locking of what it found.
func TestPoolLosingOnePermitGivesBackTheRest(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	startSemChild(t, semHolder, path, 0).line()
	free := semTake(t, pool)
	found := []int{free.Index(), 1 - free.Index()}
	semMust(t, free.Release())

	var err error
	pool.impl.locked(func() { _, err = pool.impl.take(&poolRequest{pool: pool, n: 2}, 2, found) })
	semWantErr(t, "taking a free permit and a held one", err, ErrBusy)
	// Only another process can tell whether we still have a lock.
	startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2})
}

// An older build keeps a hidden set beside each pool.
func TestPoolRemovalClearsOldBells(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		pool, path := newSemTestPool(t, 1)
		bells, err := Create(filepath.Join(filepath.Dir(path), ".sema-8c22f10da88b1083.bells"), Config{Len: 4})
		semMust(t, err)
		semMust(t, bells.Close())
		permit := semTake(t, pool)
		semWantErr(t, "RemovePool with a holder", RemovePool(path), ErrBusy)
		semWantFiles(t, filepath.Dir(path), ".sema-8c22f10da88b1083.bells pool")
		semMust(t, errors.Join(permit.Release(), RemovePool(path)))
		semWantFiles(t, filepath.Dir(path), "")
	})
}

// A Resize wakes only the first process, so a later one may never see the size that its waiter joined at.
func TestPoolRefusesAWaiterAfterAnUnseenPause(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	semTakeN(t, pool, 2)
	startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2, Waiting: 1})
	startSemAcquire(t.Context(), t, pool, (*Permit).Release)
	ctx, cancel := context.WithTimeout(t.Context(), semAmple/6)
	defer cancel()
	pool.impl.mem.size.Store(0)
	heavy := startSemAcquireN(ctx, t, pool, 3, (*Permit).Release)
	pool.impl.mem.size.Store(2)
	semWantTooMany(t, <-heavy, 3, 2)
}

// Programs from every later release must agree with these, so they never change.
func TestPoolFormat1(t *testing.T) {
	_, path := newSemTestPool(t, 7)
	var m poolMemory
	data := testenv.Read(t, path)
	got := fmt.Sprintf("%q %d %d %d %d %d %d %d %d %d %s", data[:29], len(data), data[semHeaderSize], unsafe.Offsetof(m.largest), unsafe.Offsetof(m.hint),
		unsafe.Offsetof(m.tickets), unsafe.Offsetof(m.seatsUsed), unsafe.Offsetof(m.seats), poolSeatBytes, poolPermitBytes, poolBellPath("pool"))
	const want = `"SEMACONF\x01\x00\x00\x00\x01\x00\x00\x00pool linux le" 33024 7 4 8 12 16 128 16777217 16781313 .sema-8c22f10da88b1083.bells`
	if got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
	_, err := OpenPool(testenv.Write(t, filepath.Join(t.TempDir(), "later"), data[:8]+"\x02"+data[9:]))
	testenv.Contains(t, fmt.Sprint(err), "later format version 2")
}
