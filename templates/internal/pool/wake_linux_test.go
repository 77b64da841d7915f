package pool

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
)

// In a plain build the waiters' own timers would hide a lost wake-up from these tests.
// So templates/wake_linux_test.go also runs them with those timers off.

var wakePatience = flag.Duration("wake-patience", sematest.Ample, "how long a sleeper may take to wake")

func TestMain(m *testing.M) {
	sematest.RunRole()
	m.Run()
}

// newHeldPool makes a pool of which one permit is held.
func newHeldPool(t *testing.T, size int) (pool *Pool, path string, held *Permit) {
	path = filepath.Join(t.TempDir(), "pool")
	pool, err := Opener{Path: path, Size: size, Futex: sysfutex.Calls{}}.OpenOrCreate()
	sematest.Must(t, err)
	t.Cleanup(func() { _ = pool.Close() }) // The test may have closed it.
	held, err = pool.TryAcquire(1)
	sematest.Must(t, err)
	return pool, path, held
}

// This role waits for n permits. It prints a line once it has had its first look,
// and another with the outcome. It gives up or releases when its input has a line.
var reportWait = sematest.NewRole("report-wait", func(path string, n int) error {
	pool, err := Opener{Path: path, Futex: sysfutex.Calls{}}.Open()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for queued := false; !queued; time.Sleep(time.Millisecond) {
			pool.handle.locked(func() { queued = pool.handle.waiting > 0 })
		}
		fmt.Println("waiting")
		bufio.NewScanner(os.Stdin).Scan()
		cancel()
	}()
	permit, err := pool.Acquire(ctx, n)
	if err != nil {
		fmt.Println(err)
		return nil
	}
	fmt.Println("served")
	<-ctx.Done()
	return permit.Release()
})

type sleepingWaiter struct {
	*sematest.Child
	t *testing.T
}

func startSleeper(t *testing.T, path string, n int, setUp ...func(*exec.Cmd)) sleepingWaiter {
	w := sleepingWaiter{sematest.StartChild(t, reportWait, path, n, setUp...), t}
	w.Line()
	time.Sleep(sematest.Brief) // A listener that is not yet asleep would see the notification without a wake-up.
	return w
}

func (w sleepingWaiter) wantWoken(outcome string) {
	w.t.Helper()
	killer := time.AfterFunc(*wakePatience, func() { _ = w.Cmd.Process.Kill() })
	defer killer.Stop()
	if !w.Stdout.Scan() {
		w.t.Fatalf("%s: the sleeper was not woken", w.t.Name())
	}
	testenv.Contains(w.t, w.Stdout.Text(), outcome)
}

func TestWaiterIsWoken(t *testing.T) {
	// Each scene begins with a pool of two, of which one is held.
	for name, scene := range map[string]func(t *testing.T, pool *Pool, path string, held *Permit){
		"Release": func(t *testing.T, _ *Pool, path string, held *Permit) {
			waiter := startSleeper(t, path, 2)
			sematest.Must(t, held.Release())
			waiter.wantWoken("served")
		},
		"Close": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiter := startSleeper(t, path, 2)
			sematest.Must(t, pool.Close())
			waiter.wantWoken("served")
		},
		"growing": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiter := startSleeper(t, path, 2)
			sematest.Must(t, pool.Resize(3))
			waiter.wantWoken("served")
		},
		"shrinking": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			first, second := startSleeper(t, path, 2), startSleeper(t, path, 2)
			sematest.Must(t, pool.Resize(1))
			first.wantWoken("2 permits")
			second.wantWoken("2 permits")
		},
		"Remove": func(t *testing.T, pool *Pool, path string, held *Permit) {
			sematest.Must(t, errors.Join(pool.Resize(0), held.Release()))
			first, second := startSleeper(t, path, 1), startSleeper(t, path, 1)
			sematest.Must(t, (Opener{Path: path, Futex: sysfutex.Calls{}}).Remove())
			first.wantWoken("removed")
			second.wantWoken("removed")
		},
		"giving-up": func(t *testing.T, _ *Pool, path string, _ *Permit) {
			heavy, light := startSleeper(t, path, 2), startSleeper(t, path, 1)
			heavy.Finish()
			light.wantWoken("served")
		},
		"becoming-first": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiters := []sleepingWaiter{startSleeper(t, path, 2), startSleeper(t, path, 1), startSleeper(t, path, 1)}
			sematest.Must(t, pool.Resize(5))
			for _, waiter := range waiters {
				waiter.wantWoken("served")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool, path, held := newHeldPool(t, 2)
			scene(t, pool, path, held)
		})
	}
}
