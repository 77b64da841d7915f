package pool

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Otherwise another process could be refused a free permit, for the sake of a wait that is over.
func TestEntryIsEmptyBeforeTheLastWaiterGoesOn(t *testing.T) {
	pool, err := Opener{Path: filepath.Join(sematest.TempDir(t), "pool"), Size: 1}.OpenOrCreate()
	sematest.Must(t, err)
	held, err := pool.acquire(context.Background(), 1)
	sematest.Must(t, err)

	s, w := pool.handle, newWaiter(context.Background(), request{pool: pool, n: 1, ticket: 1})
	w.done = make(chan struct{}) // With no buffer, whoever ends the wait stops at that step.
	var own *entry
	s.locked(func() {
		s.enqueue(w)
		s.serve()
		own = &s.mem.entries[s.entry]
	})
	if own.ticket.Load() == 0 {
		t.Fatal("the waiter took no entry")
	}

	released := make(chan error)
	go func() { released <- held.Release() }()
	defer func() {
		<-w.done
		sematest.Must(t, <-released)
		sematest.Must(t, pool.Close())
	}()
	sematest.Eventually(t, "the entry to be empty", func() bool { return own.ticket.Load() == 0 })
}
