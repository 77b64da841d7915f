//go:build linux && sema_faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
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
		pool, path := newTestPool(t, 1)
		within(t, 250*time.Millisecond, func() time.Duration {
			holder := sematest.StartChild(t, holderRole, path, 0, inNamespaces(syscall.CLONE_NEWPID))
			holder.Line()
			next := sematest.StartChild(t, holderRole, path, 0, inNamespaces(syscall.CLONE_NEWPID|syscall.CLONE_NEWIPC))
			wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: 1})
			holder.Kill()
			began := time.Now()
			next.Line()
			defer next.Finish()
			return time.Since(began)
		})
	})
}

func TestPoolStoppedWaitersArePassedOver(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		pool, path := newTestPool(t, 1)
		mem := mustMapPool(t, path)
		within(t, time.Second, func() time.Duration {
			permit := take(t, pool)
			var stopped []*sematest.Child
			for i := range 3 {
				stopped = append(stopped, sematest.StartChild(t, holderRole, path, 0))
				wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
			}
			for _, c := range stopped {
				stop(t, c)
			}
			began := time.Now()
			sematest.Must(t, permit.Release())
			wantBusy(t, "before the waiters' entries have lapsed", pool)
			permit, err := pool.Acquire(sematest.Context(t))
			took := time.Since(began)
			sematest.Must(t, errors.Join(err, permit.Release()))

			// They hold no one up a second time, and have their places when they go on.
			permit = take(t, pool)
			for _, c := range stopped {
				resume(t, c)
			}
			sematest.Eventually(t, "the entries' renewal", func() bool {
				return mem.entries[0].isRenewed() && mem.entries[1].isRenewed() && mem.entries[2].isRenewed()
			})
			sematest.Must(t, permit.Release())
			for _, c := range stopped {
				c.Line()
				c.Finish()
			}
			return took
		})
	})
}

func TestPoolTicketsWrap(t *testing.T) {
	pool, path := newTestPool(t, 1)
	mustMapPool(t, path).tickets.Store(math.MaxUint32 - 1)
	permit := take(t, pool)
	var children []*sematest.Child
	for i := range 3 {
		children = append(children, sematest.StartChild(t, holderRole, path, 0))
		wantStatus(t, pool, sema.PoolStatus{Size: 1, Held: 1, Waiting: i + 1})
	}
	sematest.Must(t, permit.Release())
	for _, c := range children {
		c.Line()
		c.Finish()
	}
}

func TestPoolHearsOfItsFile(t *testing.T) {
	for name, displace := range map[string]func(string) error{"deleted": os.Remove, "renamed": func(path string) error { return os.Rename(path, path+".old") }} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				old, path := newTestPool(t, 1)
				sematest.Must(t, old.Resize(0)) // A holder would keep a new pool out.
				waiting := startAcquire(sematest.Context(t), t, old, (*sema.Permit).Release)
				sematest.Must(t, displace(path))
				fresh := awaitNewPool(t, path, 1)
				take(t, fresh)
				time.Sleep(noticeTime)
				_, err := old.Status()
				for _, err := range []error{err, <-waiting} {
					sematest.WantErr(t, "a call on the old pool", err, sema.ErrRemoved)
				}
				// Looking at the new file must not have dropped the permit that is held there.
				sematest.StartChild(t, holderRole, path, 0)
				wantStatus(t, fresh, sema.PoolStatus{Size: 1, Held: 1, Waiting: 1})
				sematest.Must(t, fresh.Close())
			})
		})
	}
}

var churnPools = sematest.NewRole("churn-pools", func(path string, _ int) error {
	fmt.Println("ready")
	for {
		pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: 3})
		if err != nil {
			return err
		}
		if err := errors.Join(pool.Close(), sema.RemovePool(path)); err != nil {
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
			child := sematest.StartChild(t, churnPools, path, 0)
			child.Line()
			spinFor(time.Duration(i*13) * time.Microsecond)
			if child.Kill(); child.Stderr.Len() > 0 {
				t.Fatalf("the child failed: %s", &child.Stderr)
			}
		}
		pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Size: 3})
		sematest.Must(t, err)
		wantStatus(t, pool, sema.PoolStatus{Size: 3})
		fillers := 0
		for os.WriteFile(fmt.Sprint(path, fillers), nil, 0o600) == nil {
			fillers++
		}
		sematest.Must(t, errors.Join(pool.Close(), sema.RemovePool(path)))
		if left, _ := os.ReadDir(dir); len(left) != fillers {
			t.Errorf("files left behind: %v", left)
		}
		removeGlibcTemps(t)
	})
}

var poolAsNobody = sematest.NewRole("pool-nobody", func(path string, _ int) error {
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
		return err
	}
	pool, err := sema.OpenPool(path)
	if err == nil {
		_, err = pool.Acquire(context.Background())
	}
	removeErr := sema.RemovePool(path)
	fmt.Println(errors.Is(err, fs.ErrPermission), errors.Is(removeErr, fs.ErrPermission))
	fmt.Println(err, removeErr)
	return nil
})

func TestPoolModeDecidesWhoGetsIn(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		for mode, want := range map[fs.FileMode]string{0: "true true", 0o666: "false true"} {
			path := filepath.Join(dir, "pool")
			pool, err := sema.OpenOrCreatePool(path, sema.PoolConfig{Mode: mode})
			sematest.Must(t, err)
			other := sematest.StartChild(t, poolAsNobody, path, 0)
			if got := other.Line(); got != want {
				t.Errorf("Mode %#o: Acquire and RemovePool refused are %q, want %q", mode, got, want)
			}
			if text := strings.ReplaceAll(other.Line(), dir, "DIR"); setWords.MatchString(text) {
				t.Errorf("%q should speak of pools alone", text)
			}
			other.Finish()
			sematest.Must(t, errors.Join(pool.Close(), sema.RemovePool(path)))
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
	pool, path := newTestPool(t, 2)
	ctx, descriptors := sematest.Context(t), descriptorsOf(filepath.Dir(path)+"/") // A creator opens the file under its draft's name.
	if len(descriptors) != 1 {
		t.Fatalf("the pool has the descriptors %q, want one", descriptors)
	}
	fd, err := strconv.Atoi(descriptors[0])
	sematest.Must(t, err)
	var filterErr, tryErr, waitErr error
	onDoomedThread(func() {
		filterErr = refuseLocks(uintptr(fd))
		_, tryErr = pool.TryAcquire()
		_, waitErr = pool.AcquireN(ctx, 2)
	})
	sematest.Must(t, filterErr)
	for _, err := range []error{tryErr, waitErr} {
		wantPoolError(t, "acquiring with no locks left", err, sema.ErrExhausted)
		testenv.Contains(t, err.Error(), "limit on file locks", "kern.maxlocksperuid")
	}
	takeN(t, pool, 2)
}

// A Resize wakes only the first process, so a later one may never see the size that its waiter joined at.
func TestPoolRefusesAWaiterAfterAnUnseenPause(t *testing.T) {
	pool, path := newTestPool(t, 2)
	takeN(t, pool, 2)
	sematest.StartChild(t, holderRole, path, 0)
	wantStatus(t, pool, sema.PoolStatus{Size: 2, Held: 2, Waiting: 1})
	startAcquire(t.Context(), t, pool, (*sema.Permit).Release)
	ctx, cancel := context.WithTimeout(t.Context(), sematest.Ample/6)
	defer cancel()
	mem := mustMapPool(t, path)
	mem.size.Store(0)
	heavy := startAcquireN(ctx, t, pool, 3, (*sema.Permit).Release)
	mem.size.Store(2)
	wantTooMany(t, <-heavy, 3, 2)
}

// A peer that is killed between setting a queue entry's bit and its futex call leaves the listener asleep.
func TestPoolClosesAfterHalfANotification(t *testing.T) {
	pool, path := newTestPool(t, 1)
	sematest.Must(t, errors.Join(pool.Resize(0), pool.Close()))
	mem := mustMapPool(t, path)
	for range 5 { // A renewal may clear the bit in time.
		pool, err := sema.OpenPool(path)
		sematest.Must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		waiting := startAcquire(ctx, t, pool, (*sema.Permit).Release)
		time.Sleep(sematest.Brief) // The listener is then asleep.
		mem.entries[0].renewed.Or(1)
		cancel()
		sematest.WantErr(t, "a cancelled Acquire", <-waiting, context.Canceled)
		closed := make(chan error, 1)
		go func() { closed <- pool.Close() }()
		select {
		case err := <-closed:
			sematest.Must(t, err)
		case <-time.After(sematest.Ample / 6): // The listener wakes by itself after a minute.
			t.Fatal("Close waits for a listener that no one has woken")
		}
	}
}

// This role prints its limit on open files before and after two Execs that fail, and a child's between them.
var failToExec = sematest.NewRole("fail-to-exec", func(path string, _ int) error {
	pool, err := sema.OpenPool(path)
	if err != nil {
		return err
	}
	var before, after syscall.Rlimit
	beforeErr := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before)
	if err := pool.Exec(path+".absent", []string{"absent"}, nil); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	childs, err := exec.Command("/bin/sh", "-c", "ulimit -Sn").Output()
	if err := pool.Exec(path, []string{"no program"}, nil); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	afterErr := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &after)
	fmt.Println(before.Cur, after.Cur, string(childs))
	return errors.Join(beforeErr, afterErr, err)
})

func TestPoolFailedExecKeepsTheFileLimit(t *testing.T) {
	const soft = 256 // Go raises this for itself at the start, and gives it back to the programs that it runs.
	_, path := newTestPool(t, 1)
	child := sematest.StartChild(t, failToExec, path, 0, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -Sn %d && exec "$@"`, soft), "sh"}, cmd.Args...)
	})
	var before, after, childs uint64
	_, err := fmt.Sscan(child.Line(), &before, &after, &childs)
	sematest.Must(t, err)
	if before <= soft || after != before || childs != soft {
		t.Errorf("the limit was %d before Exec and %d after, and a child's %d; want it to stay above a child's %d", before, after, childs, soft)
	}
}
