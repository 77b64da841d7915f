//go:build (amd64 || arm64) && sema_faults

package futex_test

import (
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Go's collector can crash if a large object gets a finalizer while it is marking.
// This back end opens sets fast enough to hit that moment.
func TestLongSetsOpenDuringCollections(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		_, path := newAPISet(t, sema.Config{Len: 10_000})
		for range 4000 {
			set, err := sema.Open(path)
			sematest.Must(t, err)
			sematest.Must(t, set.Close())
		}
	})
}
