package sema

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sematest"
	semset "github.com/semaconf/semaconf/templates/internal/set"
)

// The tests in this part of the suite need several processes.

func semHasTimedWait() bool { return any(semSets).(semset.Sets).Backend.Traits().TimedWait }

var semPostPerLine = newSemSetRole("post-per-line", func(set *Set, _ string, _ int) error {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		if err := set.At(0).Post(); err != nil {
			return err
		}
	}
	return nil
})

// A lost wake-up fails this test: the one sleep would last for all of Ample.
// Wait itself would hide one, since it looks at the count again every so often.
func TestSemaPeerWakesSleeper(t *testing.T) {
	set, path := newSemTestSet(t, Config{})
	peer := sematest.StartChild(t, semPostPerLine, path, 0)
	peer.Line()
	time.AfterFunc(sematest.Brief, func() { _, _ = fmt.Fprintln(peer.Stdin) })
	ctx := sematest.Context(t)
	if !semHasTimedWait() {
		sematest.Must(t, set.At(0).Wait(ctx))
	}
	for taken := !semHasTimedWait(); !taken; {
		var err error
		taken, err = semInside(set).Sems[0].Sleep(context.Background(), sematest.Ample+time.Second)
		sematest.Must(t, errors.Join(err, ctx.Err()))
	}
	peer.Finish()
}

var semCountUnderLock = newSemSetRole("count", func(set *Set, path string, n int) error {
	words, err := sematest.OpenWords(path)
	sematest.AwaitParent()
	for i := 0; i < n && err == nil; i++ {
		if err = set.At(0).Wait(context.Background()); err == nil {
			total := words[0]
			if i%64 == 0 {
				time.Sleep(time.Microsecond) // This lets the other processes pile up.
			}
			words[0] = total + 1
			err = set.At(0).Post()
		}
	}
	return err
})

func TestSemaGuardsCounter(t *testing.T) {
	const procs, rounds = 8, 1000
	set, path := newSemTestSet(t, Config{Value: 1})
	words := sematest.NewWords(t, path)
	var children []*sematest.Child
	for i := 0; i < procs; i++ {
		children = append(children, sematest.StartChild(t, semCountUnderLock, path, rounds))
	}
	for _, c := range children {
		c.Line()
	}
	for _, c := range children {
		sematest.Must(t, c.Stdin.Close())
	}
	for _, c := range children {
		c.Finish()
	}
	if left := semDrain(t, set.At(0)); words[0] != procs*rounds || left != 1 {
		t.Errorf("total = %d with a count of %d, want %d and 1", words[0], left, procs*rounds)
	}
}

// semRelay checks that every word holds want, and leaves want+1 in them.
func semRelay(words *sematest.Words, want uint32) error {
	for i := range words {
		if words[i] != want {
			return fmt.Errorf("word %d is %d after Wait, but was %d before Post", i, words[i], want)
		}
		words[i]++
	}
	return nil
}

var semEcho = newSemSetRole("echo", func(set *Set, path string, n int) error {
	words, err := sematest.OpenWords(path)
	for i := 0; i < n && err == nil; i++ {
		err = errors.Join(set.At(0).Wait(context.Background()), semRelay(words, uint32(2*i+1)), set.At(1).Post())
	}
	return err
})

func TestSemaOrdersMemory(t *testing.T) {
	const rounds = 300
	set, path := newSemTestSet(t, Config{Len: 2})
	words, ctx := sematest.NewWords(t, path), sematest.Context(t)
	peer := sematest.StartChild(t, semEcho, path, rounds)
	for i := 0; i < rounds; i++ {
		sematest.Must(t, errors.Join(semRelay(words, uint32(2*i)), set.At(0).Post(), set.At(1).Wait(ctx)))
	}
	peer.Finish()
}

var semAwaitRemoval = newSemSetRole("await-removal", func(set *Set, _ string, _ int) error {
	err := set.At(0).Wait(context.Background())
	fmt.Println(err)
	if !errors.Is(err, ErrRemoved) {
		return fmt.Errorf("got error %w from Wait, want ErrRemoved", err)
	}
	return nil
})

func TestSemaRemoveUnderWaiters(t *testing.T) {
	set, path := newSemTestSet(t, Config{})
	a, b := sematest.StartChild(t, semAwaitRemoval, path, 0), sematest.StartChild(t, semAwaitRemoval, path, 0)
	a.Line()
	b.Line()
	done := startSemWaiters(sematest.Context(t), t, set.At(0), 3)
	sematest.Must(t, Remove(path))
	for i := 0; i < 3; i++ {
		sematest.WantErr(t, "Wait during Remove", <-done, ErrRemoved)
	}
	a.Finish()
	b.Finish()
	for name, err := range semCalls(set.At(0)) {
		sematest.WantErr(t, name+" after Remove", err, ErrRemoved)
	}
}

// Each racer prints the set it got and how many counts it could take.
var semRaceToCreate = sematest.NewRole("race", func(path string, n int) error {
	fmt.Println("ready")
	in := bufio.NewScanner(os.Stdin)
	in.Scan()
	set, err := OpenOrCreate(path, Config{Len: 2, Value: n})
	if err != nil {
		return err
	}
	taken, err := set.At(1).TryWait()
	fmt.Println(semInside(set).File.Token, taken)
	in.Scan()
	return errors.Join(err, set.Close())
})

func raceSemCreators(t *testing.T, procs int) {
	path := filepath.Join(sematest.TempDir(t), "set")
	var racers []*sematest.Child
	for i := 0; i < procs; i++ {
		racers = append(racers, sematest.StartChild(t, semRaceToCreate, path, procs/2))
	}
	for _, c := range racers {
		c.Line()
	}
	for _, c := range racers {
		_, _ = fmt.Fprintln(c.Stdin)
	}
	sets, winners := map[uint64]bool{}, 0
	for _, c := range racers {
		var token uint64
		var taken bool
		_, err := fmt.Sscan(c.Line(), &token, &taken)
		sematest.Must(t, err)
		sets[token] = true
		if taken {
			winners++
		}
	}
	if len(sets) != 1 || winners != procs/2 {
		t.Errorf("%d sets gave out %d counts, want 1 and %d", len(sets), winners, procs/2)
	}
	sematest.Must(t, Remove(path))
	for _, c := range racers {
		c.Finish()
	}
}

func TestSemaRaceToCreate(t *testing.T) { raceSemCreators(t, 6) }

// The hog holds the lock nearly all the time, and asks again at once.
var semHog = newSemSetRole("hog", func(set *Set, path string, _ int) error {
	words, err := sematest.OpenWords(path)
	for err == nil && atomic.LoadUint32(&words[0]) == 0 {
		if err = set.At(0).Wait(context.Background()); err == nil {
			atomic.AddUint32(&words[1], 1)
			time.Sleep(5 * time.Millisecond)
			err = set.At(0).Post()
		}
	}
	return err
})

// Progress is counted in the hog's turns, so a slow machine cannot fail this.
func testSemHogStarvesNoOne(t *testing.T) {
	const patience = 100
	set, path := newSemTestSet(t, Config{Value: 1})
	words, ctx := sematest.NewWords(t, path), sematest.Context(t)
	hog := sematest.StartChild(t, semHog, path, 0)
	for round := 0; round < 5; round++ {
		before := atomic.LoadUint32(&words[1])
		for atomic.LoadUint32(&words[1]) == before && ctx.Err() == nil {
			runtime.Gosched()
		}
		sematest.Must(t, set.At(0).Wait(ctx))
		if turns := atomic.LoadUint32(&words[1]) - before; turns > patience {
			t.Fatalf("the hog had %d turns before a waiter had one", turns)
		}
		sematest.Must(t, set.At(0).Post())
	}
	atomic.StoreUint32(&words[0], 1)
	hog.Finish()
}

func TestSemaEveryWaiterIsServed(t *testing.T) {
	const waiters = 50
	set, _ := newSemTestSet(t, Config{})
	done := startSemWaiters(sematest.Context(t), t, set.At(0), waiters)
	for i := 0; i < waiters; i++ {
		sematest.Must(t, set.At(0).Post())
	}
	for i := 0; i < waiters; i++ {
		sematest.Must(t, <-done)
	}
	if !semHasTimedWait() {
		t.Run("beside a hog", testSemHogStarvesNoOne)
	}
}
