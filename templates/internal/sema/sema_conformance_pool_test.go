package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sembase "github.com/semaconf/semaconf/templates/internal/base"
	semharness "github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The tests in this part of the suite are about pools.

// newSemTestPool makes a pool that is removed when the test ends.
func newSemTestPool(t *testing.T, size int) (*Pool, string) {
	t.Helper()
	path := filepath.Join(sematest.TempDir(t), "pool")
	pool, err := OpenOrCreatePool(path, PoolConfig{Size: size})
	sematest.Must(t, err)
	t.Cleanup(func() {
		_ = pool.Close() // The test may have closed and removed the pool itself.
		sematest.Eventually(t, "the pool's removal", func() bool { return !errors.Is(RemovePool(path), ErrBusy) })
	})
	return pool, path
}

func semTake(t *testing.T, pool *Pool) *Permit {
	t.Helper()
	permit, err := pool.TryAcquire()
	sematest.Must(t, err)
	return permit
}

func semWantBusy(t *testing.T, what string, pool *Pool) {
	t.Helper()
	_, err := pool.TryAcquire()
	sematest.WantErr(t, "TryAcquire "+what, err, ErrBusy)
}

func semWantStatus(t *testing.T, pool *Pool, want PoolStatus) {
	t.Helper()
	sematest.Eventually(t, fmt.Sprintf("the status %+v", want), func() bool {
		got, err := pool.Status()
		sematest.Must(t, err)
		return got == want
	})
}

// A semWatchedContext notes the first call of Done, which Acquire makes once it has joined the queue.
type semWatchedContext struct {
	context.Context
	isAwaited atomic.Bool
}

func (c *semWatchedContext) Done() <-chan struct{} {
	c.isAwaited.Store(true)
	return c.Context.Done()
}

// startSemAcquire asks for a permit in a goroutine, and returns once that has joined the queue.
func startSemAcquire(ctx context.Context, t *testing.T, pool *Pool, then func(*Permit) error) <-chan error {
	t.Helper()
	return startSemAcquireN(ctx, t, pool, 1, then)
}

func startSemAcquireN(ctx context.Context, t *testing.T, pool *Pool, n int, then func(*Permit) error) <-chan error {
	t.Helper()
	done, watched := make(chan error, 1), &semWatchedContext{Context: ctx}
	go func() {
		permit, err := pool.AcquireN(watched, n)
		if err == nil {
			err = then(permit)
		}
		done <- err
	}()
	sematest.Eventually(t, "a place in the queue", watched.isAwaited.Load)
	return done
}

// The holder acquires a permit and prints its index. It releases it on a line of input.
var semHolder = sematest.NewRole("holder", func(path string, _ int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	permit, err := pool.Acquire(context.Background())
	if err != nil {
		return err
	}
	fmt.Println(permit.Index())
	bufio.NewScanner(os.Stdin).Scan()
	return permit.Release()
})

func TestSemaPoolLifetime(t *testing.T) {
	pool, path := newSemTestPool(t, 2)
	other, err := OpenOrCreatePool(path, PoolConfig{Size: 9})
	sematest.Must(t, err)
	a, b := semTake(t, pool), semTake(t, other)
	if a.Index()+b.Index() != 1 {
		t.Errorf("the indexes are %d and %d", a.Index(), b.Index())
	}
	runtime.GC()
	semWantBusy(t, "of a full pool", pool)
	sematest.WantErr(t, "RemovePool with holders", RemovePool(path), ErrBusy)

	closing := startSemAcquire(sematest.Context(t), t, other, (*Permit).Release)
	sematest.Must(t, other.Close())
	sematest.WantErr(t, "Acquire during Close", <-closing, fs.ErrClosed)
	sematest.WantErr(t, "Release after Close", b.Release(), fs.ErrClosed)
	sematest.WantErr(t, "Resize after Close", other.Resize(1), fs.ErrClosed)
	sematest.WantErr(t, "second Close", other.Close(), fs.ErrClosed)
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 1})
	sematest.Must(t, a.Release())
	c := semTake(t, pool)
	sematest.WantErr(t, "second Release", a.Release(), fs.ErrClosed)
	sematest.Must(t, errors.Join(c.Release(), pool.Resize(0)))

	waiting := startSemAcquire(sematest.Context(t), t, pool, (*Permit).Release)
	sematest.Must(t, RemovePool(path))
	sematest.WantErr(t, "Acquire during RemovePool", <-waiting, ErrRemoved)
	sematest.WantErr(t, "Resize after RemovePool", pool.Resize(1), ErrRemoved)
	_, err = OpenPool(path)
	sematest.WantErr(t, "OpenPool after RemovePool", err, fs.ErrNotExist)
}

func TestSemaPoolRefusals(t *testing.T) {
	pool, poolPath := newSemTestPool(t, 1)
	semTake(t, pool)
	if sets := semSetPart; sets != nil {
		setPath := sets.create(t)
		_, err := OpenOrCreatePool(setPath, PoolConfig{})
		sematest.WantErr(t, "opening a set as a pool", err, ErrMismatch)
		sematest.WantErr(t, "removing a set as a pool", RemovePool(setPath), ErrMismatch)
		sematest.WantErr(t, "opening a pool as a set", sets.openOrCreate(poolPath), ErrMismatch)
		sematest.WantErr(t, "removing a pool as a set", sets.remove(poolPath), ErrMismatch)
	}
	for _, c := range []PoolConfig{{Size: -1}, {Size: MaxLen + 1}, {Mode: 0o400}} {
		_, err := OpenOrCreatePool(poolPath, c)
		sematest.WantErr(t, fmt.Sprintf("%+v", c), err, fs.ErrInvalid)
	}
	sematest.WantErr(t, "Resize below zero", pool.Resize(-1), fs.ErrInvalid)

	// All of that opened and closed the pool's file, which must not drop the permit.
	sematest.StartChild(t, semHolder, poolPath, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
}

func TestSemaPoolDeathGivesBack(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	holder := sematest.StartChild(t, semHolder, path, 0)
	holder.Line()
	sematest.WantErr(t, "RemovePool while another process holds a permit", RemovePool(path), ErrBusy)
	first := sematest.StartChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	second := startSemAcquire(sematest.Context(t), t, pool, (*Permit).Release)
	first.Kill()
	holder.Kill()
	sematest.Must(t, <-second)
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

// Goroutines and processes take their places in one queue.
func TestSemaPoolServesInOrder(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit, ctx := semTake(t, pool), sematest.Context(t)
	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	var next []func()
	for i := 0; i < 3; i++ {
		child := sematest.StartChild(t, semHolder, path, 0)
		semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: i + 1 + sembase.Min(i, 1)})
		gaveUp := startSemAcquire(cancelled, t, pool, (*Permit).Release)
		defer func() { sematest.WantErr(t, "a cancelled Acquire", <-gaveUp, context.Canceled) }()
		got := make(chan *Permit)
		done := startSemAcquire(ctx, t, pool, func(p *Permit) error { got <- p; return nil })
		// Each keeps the permit until its turn here, so one that is served early stalls the test.
		next = append(next, func() { child.Line(); child.Finish() }, func() {
			select {
			case p := <-got:
				sematest.Must(t, p.Release())
			case err := <-done:
				t.Fatal(err)
			}
		})
	}
	cancel()
	sematest.Must(t, permit.Release())
	for _, serve := range next {
		semWantBusy(t, "while others wait", pool)
		serve()
	}
	semWantStatus(t, pool, PoolStatus{Size: 1})
}

func TestSemaPoolResize(t *testing.T) {
	pool, path := newSemTestPool(t, 4)
	low, high := semTake(t, pool), semTake(t, pool)
	var children []*sematest.Child
	for _, want := range []string{"2", "3"} {
		children = append(children, sematest.StartChild(t, semHolder, path, 0))
		if got := children[len(children)-1].Line(); got != want {
			t.Fatalf("a child got index %s, want %s", got, want)
		}
	}
	sematest.Must(t, errors.Join(pool.Resize(2), low.Release(), high.Release()))
	semWantStatus(t, pool, PoolStatus{Size: 2, Held: 2})
	semWantBusy(t, "with free indexes but no room", pool)
	children[0].Finish()
	if low = semTake(t, pool); low.Index() >= 2 {
		t.Errorf("got index %d in a pool of 2", low.Index())
	}
	semWantBusy(t, "with one holder beyond the size", pool)

	grown := startSemAcquire(sematest.Context(t), t, pool, (*Permit).Release)
	sematest.Must(t, errors.Join(pool.Resize(3), <-grown, pool.Resize(0), low.Release()))
	children[1].Finish()
	semWantBusy(t, "of a paused pool", pool)
}

// Each round adds to a plain counter for its index, so a second holder loses updates.
var semCountWithPermits = sematest.NewRole("count-with-permits", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	words, err := sematest.OpenWords(path)
	done := make(chan error, 3)
	for g := 0; g < cap(done) && err == nil; g++ {
		go func() {
			var err error
			for i := 0; i < n && err == nil; {
				// Some of these are cancelled just as their turn comes.
				ctx, cancel := context.WithTimeout(context.Background(), time.Duration(1+i%8*i)*time.Millisecond)
				var permit *Permit
				if permit, err = pool.Acquire(ctx); err == nil {
					total := words[permit.Index()]
					runtime.Gosched()
					words[permit.Index()] = total + 1
					i, err = i+1, permit.Release()
				} else if errors.Is(err, context.DeadlineExceeded) {
					err = nil
				}
				cancel()
			}
			done <- err
		}()
	}
	for g := 0; g < cap(done) && err == nil; g++ {
		err = <-done
	}
	return err
})

func TestSemaPoolGuardsCounters(t *testing.T) {
	const procs, rounds = 4, 50
	_, path := newSemTestPool(t, 2)
	words := sematest.NewWords(t, path)
	var children []*sematest.Child
	for i := 0; i < procs; i++ {
		children = append(children, sematest.StartChild(t, semCountWithPermits, path, rounds))
	}
	for _, c := range children {
		c.Finish()
	}
	if total := words[0] + words[1]; total != procs*3*rounds {
		t.Errorf("total = %d, want %d", total, procs*3*rounds)
	}
}

func TestSemaPoolChildInheritsNothing(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	child := sematest.StartChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	sematest.Must(t, permit.Release())
	child.Line()
	child.Finish()
}

// The idler does nothing until its input ends.
var semIdler = sematest.NewRole("idler", func(string, int) error {
	fmt.Println("idle")
	sematest.AwaitParent()
	return nil
})

// This holder starts an idler, which shares its input and output and outlives it.
var semHolderWithChild = sematest.NewRole("holder-with-child", func(path string, _ int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	if _, err = pool.TryAcquire(); err != nil {
		return err
	}
	self, err := semharness.SelfCommand()
	if err != nil {
		return err
	}
	child := exec.Command(self[0], append(self[1:], path, "0")...)
	child.Env = append(os.Environ(), sematest.RoleEnv+"="+semIdler)
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	return child.Run()
})

func TestSemaPoolChildKeepsNoDeadHoldersPermit(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	holder := sematest.StartChild(t, semHolderWithChild, path, 0)
	holder.Line()
	semWantBusy(t, "while the holder lives", pool)
	sematest.Must(t, holder.Cmd.Process.Kill())
	semWantStatus(t, pool, PoolStatus{Size: 1})
	holder.Kill() // Only now does the idler's input end.
}

// semCountDescriptors counts the open descriptors, up to the 100th free number. Each new
// one gets the lowest that is free. Listing /dev/fd would not do: on the BSDs it is fixed.
func semCountDescriptors() (int, error) {
	last := 0
	const spares = 100
	for i := 0; i < spares; i++ {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			return 0, err
		}
		defer func() { _ = spare.Close() }()
		last = int(spare.Fd())
	}
	return last + 1 - spares, nil
}

var semPoolCrowd = sematest.NewRole("pool-crowd", func(path string, n int) error {
	pool, err := OpenPool(path)
	if err != nil {
		return err
	}
	var started atomic.Int32
	done := make(chan error, n)
	for i := 0; i < n; i++ {
		go func() {
			started.Add(1)
			permit, err := pool.Acquire(context.Background())
			if err == nil {
				err = permit.Release()
			}
			done <- err
		}()
	}
	for int(started.Load()) < n {
		time.Sleep(sematest.Brief)
	}
	descriptors, err := semCountDescriptors()
	err = errors.Join(err, pool.Resize(3))
	for i := 0; i < n && err == nil; i++ {
		err = <-done
	}
	fmt.Println(pprof.Lookup("threadcreate").Count(), descriptors)
	return err
})

func TestSemaPoolCrowd(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	sematest.Must(t, pool.Resize(0))
	t.Setenv("GOMAXPROCS", "2") // The runtime's own threads grow with GOMAXPROCS.
	crowd := sematest.StartChild(t, semPoolCrowd, path, 3000)
	var threads, descriptors int
	_, err := fmt.Sscan(crowd.Line(), &threads, &descriptors)
	sematest.Must(t, err)
	if threads > 20 || descriptors > 60 && runtime.GOOS != "windows" { // Windows numbers its handles in another way.
		t.Errorf("3,000 waiters used %d threads and %d descriptors", threads, descriptors)
	}
	crowd.Finish()
}

// The tests from here on are about a pool's file.

func semWantFiles(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	sematest.Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestSemaPoolIsOneFile(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	waiter := sematest.StartChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	semWantFiles(t, filepath.Dir(path), "pool")
	sematest.Must(t, permit.Release())
	waiter.Line()
	waiter.Finish()
	sematest.Must(t, errors.Join(pool.Close(), os.Rename(path, path+".new"), RemovePool(path+".new")))
	semWantFiles(t, filepath.Dir(path), "")
}

var semSetWords = regexp.MustCompile(`(?i)semaphore|\bsets?\b|\bCreate\b`)

// semWantPoolError requires an error of the given kind whose cause does not mistake a pool for a set.
func semWantPoolError(t *testing.T, what string, err, want error) {
	t.Helper()
	var failure *fs.PathError
	if !errors.Is(err, want) || !errors.As(err, &failure) {
		t.Fatalf("%s: got error %v, want %v and the path", what, err, want)
	}
	text := strings.ReplaceAll(err.Error(), failure.Path, "PATH")
	if !strings.Contains(text, "pool") || semSetWords.MatchString(text) {
		t.Errorf("%s: %q should speak of pools alone", what, text)
	}
}

func TestSemaPoolErrorsSpeakOfPools(t *testing.T) {
	for what, content := range map[string]string{"a short file": "1\n", "a foreign file": strings.Repeat("text\n", 100)} {
		path := filepath.Join(sematest.TempDir(t), "file")
		sematest.Must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := OpenPool(path)
		semWantPoolError(t, "opening "+what, err, ErrMismatch)
		_, err = OpenOrCreatePool(path, PoolConfig{})
		semWantPoolError(t, "creating over "+what, err, ErrMismatch)
		semWantPoolError(t, "removing "+what, RemovePool(path), ErrMismatch)
	}
	pool, path := newSemTestPool(t, 1)
	_, err := pool.TryAcquireN(2)
	semWantPoolError(t, "too many permits", err, ErrExhausted)
	sematest.Must(t, RemovePool(path))
	_, err = pool.TryAcquire()
	semWantPoolError(t, "a removed pool", err, ErrRemoved)
}

func TestSemaPoolExecOfNoProgram(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	want := fs.ErrNotExist
	if runtime.GOOS == "windows" {
		want = errors.ErrUnsupported
	}
	permit := semTake(t, pool)
	sematest.WantErr(t, "Exec", pool.Exec(path+".absent", []string{"absent"}, nil), want)
	sematest.Must(t, permit.Release())
}

func TestSemaPoolReplacesATruncatedFile(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	sematest.Must(t, pool.Close())
	for _, length := range []int64{0, 4096} {
		sematest.Must(t, os.Truncate(path, length))
		pool, err := OpenOrCreatePool(path, PoolConfig{Size: 2})
		sematest.Must(t, err)
		semWantStatus(t, pool, PoolStatus{Size: 2})
		sematest.Must(t, pool.Close())
	}
	sematest.Must(t, os.Truncate(path, 0))
	sematest.Must(t, RemovePool(path))
	semWantFiles(t, filepath.Dir(path), "")
}

func TestSemaPoolInOneCall(t *testing.T) {
	path, two := filepath.Join(sematest.TempDir(t), "pool"), PoolConfig{Size: 2}
	first, err := Acquire(sematest.Context(t), path, two)
	sematest.Must(t, err)
	second, err := TryAcquire(path, two)
	sematest.Must(t, err)
	if first.Index() == second.Index() {
		t.Errorf("both permits have the index %d", first.Index())
	}
	_, err = TryAcquire(path, two)
	sematest.WantErr(t, "TryAcquire of a full pool", err, ErrBusy)
	ctx, cancel := context.WithTimeout(context.Background(), sematest.Brief)
	defer cancel()
	_, err = Acquire(ctx, path, two)
	sematest.WantErr(t, "Acquire of a full pool", err, context.DeadlineExceeded)

	sematest.Must(t, errors.Join(first.Release(), second.Release()))
	sematest.WantErr(t, "a second Release", first.Release(), fs.ErrClosed)
	sematest.WantErr(t, "Release of no permit", (*Permit)(nil).Release(), fs.ErrInvalid)
	sematest.Must(t, RemovePool(path))

	_, err = Acquire(ctx, path, two)
	sematest.WantErr(t, "Acquire after its deadline", err, context.DeadlineExceeded)
	_, err = TryAcquire(path, PoolConfig{Size: -1})
	sematest.WantErr(t, "TryAcquire with a negative size", err, fs.ErrInvalid)
	_, err = os.Lstat(path)
	sematest.WantErr(t, "looking for a pool after those", err, fs.ErrNotExist)
}

func TestSemaPoolAcquireOutlastsARemoval(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	sematest.Must(t, pool.Resize(0))
	done, ctx := make(chan error, 1), sematest.Context(t)
	go func() {
		permit, err := Acquire(ctx, path, PoolConfig{})
		done <- errors.Join(err, permit.Release())
	}()
	semWantStatus(t, pool, PoolStatus{Waiting: 1})
	sematest.Must(t, errors.Join(RemovePool(path), pool.Close()))
	sematest.Must(t, <-done)
}
