package pool

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

func init() { sematest.RunRole() }

// This role prints the error of taking one permit, and keeps that until its input ends.
var tryAndKeep = sematest.NewRole("try-and-keep", func(path string, _ int) error {
	pool, err := Opener{Path: path}.Open()
	if err != nil {
		return err
	}
	_, err = pool.TryAcquire(1)
	fmt.Println(err)
	sematest.AwaitParent()
	return pool.Close()
})

// Another process can take a permit between a search and the locking of what it found.
func TestLosingOnePermitGivesBackTheRest(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "pool")
	pool, err := Opener{Path: path, Size: 2}.OpenOrCreate()
	sematest.Must(t, err)
	defer func() { sematest.Must(t, pool.Close()) }()
	startHolder := func() {
		t.Helper()
		if got := sematest.StartChild(t, tryAndKeep, path, 0).Line(); got != "<nil>" {
			t.Fatalf("another process got no permit: %s", got)
		}
	}
	startHolder()
	free, err := pool.TryAcquire(1)
	sematest.Must(t, err)
	found := []span{{free.Index(), free.Index() + 1}, {1 - free.Index(), 2 - free.Index()}}
	sematest.Must(t, free.Release())

	pool.handle.locked(func() { _, err = pool.handle.take(&request{pool: pool, n: 2}, 2, found) })
	if !errors.Is(err, ErrBusy) {
		t.Errorf("taking a free permit and a held one: got error %v, want ErrBusy", err)
	}
	startHolder() // Only another process can tell whether we still have a lock.
	if status, err := pool.Status(); err != nil || status != (Status{Size: 2, Held: 2}) {
		t.Errorf("Status() = %+v, %v, want both permits held", status, err)
	}
}
