//go:build !sema_protocol

package futex

import (
	"context"
	"os"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
)

// noFutex is a release of a system that lacks the calls.
type noFutex struct{ sysfutex.Calls }

func (noFutex) Available() bool { return false }

// A touch of the mapping that is not shielded ends this process with SIGBUS.
func TestTruncatedUnderWaiters(t *testing.T) {
	for name, backend := range map[string]set.Backend{"asleep": sets.Backend, "polling": Backend{Calls: noFutex{}}} {
		t.Run(name, func(t *testing.T) {
			created, path := newSet(t, base.Config{Len: 40}) // That is more than there are threads, so some join the group.
			sematest.Must(t, created.Close())
			opened, err := set.Sets{Backend: backend}.Open(path)
			sematest.Must(t, err)
			s := testSet{opened}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			var waits []<-chan error
			for i := range s.Len() {
				waitCtx := []context.Context{context.Background(), ctx}[i%2]
				waits = append(waits, inBackground(func() error { return s.At(i).Wait(waitCtx) }))
				sematest.Eventually(t, "a waiter", func() bool { return s.At(i).slot.signal.Load()&armed != 0 })
			}
			sematest.Eventually(t, "a group", func() bool { return s.At(s.Len()-1).slot.grouped.Load() != 0 })

			sematest.Must(t, os.Truncate(path, 0))
			cancel()
			for _, done := range waits {
				sematest.WantErr(t, "Wait", awaitWakeUp(t, done), base.ErrRemoved)
			}
			sematest.Must(t, s.Close())
		})
	}
}

func TestTruncatedJustBeforeClose(t *testing.T) {
	set, path := newWakeSet(t)
	done := startInGroup(context.Background(), t, set.At(7))
	set.group().mu.Lock() // This keeps the waiter there, for Close to interrupt.
	sematest.Must(t, os.Truncate(path, 0))
	set.At(7).Interrupt()
	set.group().mu.Unlock()
	sematest.WantErr(t, "Wait", awaitWakeUp(t, done), base.ErrRemoved)
}
