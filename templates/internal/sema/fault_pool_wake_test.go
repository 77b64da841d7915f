//go:build linux && sema_faults && sema && sema_permits && !sema_poll

package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// In a plain build the waiters' own timers would hide a lost wake-up from these tests.
// So templates/wake_linux_test.go also runs them with those timers off, and with the
// waiters in a build that has another back end.

const (
	poolWakePatience = semAmple

	// waitersBuildEnv names the test program that the waiters run, if it is not this one.
	waitersBuildEnv = "SEMA_WAITERS_BUILD"
)

// This role waits for n permits. It prints a line once it has had its first look,
// and another with the outcome. It gives up or releases when its input has a line.
var reportWait = newSemRole("report-wait", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for queued := false; !queued; time.Sleep(time.Millisecond) {
			pool.impl.locked(func() { queued = pool.impl.waiters.Len() > 0 })
		}
		fmt.Println("waiting")
		bufio.NewScanner(os.Stdin).Scan()
		cancel()
	}()
	permit, err := pool.AcquireN(ctx, n)
	if err != nil {
		fmt.Println(err)
		return nil
	}
	fmt.Println("served")
	<-ctx.Done()
	return permit.Release()
})

type sleepingWaiter struct{ *semChild }

func startPoolSleeper(t *testing.T, path string, n int, setUp ...func(*exec.Cmd)) sleepingWaiter {
	if build := os.Getenv(waitersBuildEnv); build != "" {
		setUp = append(setUp, func(cmd *exec.Cmd) { cmd.Path = build })
	}
	w := sleepingWaiter{startSemChild(t, reportWait, path, n, setUp...)}
	w.line()
	time.Sleep(semBrief) // A listener that is not yet asleep would see the ring without a wake-up.
	return w
}

func (w sleepingWaiter) wantWoken(outcome string) {
	w.t.Helper()
	killer := time.AfterFunc(poolWakePatience, func() { _ = w.cmd.Process.Kill() })
	defer killer.Stop()
	if !w.stdout.Scan() {
		w.t.Fatalf("%s: the sleeper was not woken", w.t.Name())
	}
	testenv.Contains(w.t, w.stdout.Text(), outcome)
}

func TestPoolWaiterIsWoken(t *testing.T) {
	// Each scene begins with a pool of two, of which one is held.
	for name, scene := range map[string]func(t *testing.T, pool *Pool, path string, held *Permit){
		"Release": func(t *testing.T, _ *Pool, path string, held *Permit) {
			waiter := startPoolSleeper(t, path, 2)
			semMust(t, held.Release())
			waiter.wantWoken("served")
		},
		"Close": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiter := startPoolSleeper(t, path, 2)
			semMust(t, pool.Close())
			waiter.wantWoken("served")
		},
		"growing": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiter := startPoolSleeper(t, path, 2)
			semMust(t, pool.Resize(3))
			waiter.wantWoken("served")
		},
		"shrinking": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			first, second := startPoolSleeper(t, path, 2), startPoolSleeper(t, path, 2)
			semMust(t, pool.Resize(1))
			first.wantWoken("2 permits")
			second.wantWoken("2 permits")
		},
		"RemovePool": func(t *testing.T, pool *Pool, path string, held *Permit) {
			semMust(t, errors.Join(pool.Resize(0), held.Release()))
			first, second := startPoolSleeper(t, path, 1), startPoolSleeper(t, path, 1)
			semMust(t, RemovePool(path))
			first.wantWoken("removed")
			second.wantWoken("removed")
		},
		"giving-up": func(t *testing.T, _ *Pool, path string, _ *Permit) {
			heavy, light := startPoolSleeper(t, path, 2), startPoolSleeper(t, path, 1)
			heavy.finish()
			light.wantWoken("served")
		},
		"becoming-first": func(t *testing.T, pool *Pool, path string, _ *Permit) {
			waiters := []sleepingWaiter{startPoolSleeper(t, path, 2), startPoolSleeper(t, path, 1), startPoolSleeper(t, path, 1)}
			semMust(t, pool.Resize(5))
			for _, waiter := range waiters {
				waiter.wantWoken("served")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			pool, path := newSemTestPool(t, 2)
			scene(t, pool, path, semTake(t, pool))
		})
	}
}

// The waiter has the pool's file and nothing beside it, as `docker -v FILE:FILE` gives.
func TestPoolWaiterWithOnlyTheFileIsWoken(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		pool, path := newSemTestPool(t, 1)
		bound := testenv.Write(t, filepath.Join(t.TempDir(), "bound"), "")
		semMust(t, syscall.Mount(path, bound, "", syscall.MS_BIND, ""))
		defer func() { semMust(t, syscall.Unmount(bound, syscall.MNT_DETACH)) }()
		permit := semTake(t, pool)
		waiter := startPoolSleeper(t, bound, 1, inNamespaces(syscall.CLONE_NEWIPC))
		semMust(t, permit.Release())
		waiter.wantWoken("served")
		waiter.finish()
	})
}
