//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Time and bytes for each semaphore should not grow with the set.
func BenchmarkScale(b *testing.B) {
	sizes := []int{10_000, 100_000}
	if sema.Kind == "named" { // Each takes a mapping, and Linux allows about 65,000.
		sizes = []int{2_000, 20_000}
	}
	for _, n := range sizes {
		each := func(b *testing.B, op func()) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				op()
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/semaphore")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*n), "B/semaphore")
		}
		b.Run(fmt.Sprint("Create/", n), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "set")
			each(b, func() {
				set, err := sema.Create(path, sema.Config{Len: n, Value: 1})
				sematest.Must(b, err)
				sematest.Must(b, errors.Join(set.Close(), sema.Remove(path)))
			})
		})
		b.Run(fmt.Sprint("Open/", n), func(b *testing.B) {
			_, path := newTestSet(b, sema.Config{Len: n})
			each(b, func() {
				set, err := sema.Open(path)
				sematest.Must(b, err)
				sematest.Must(b, set.Close())
			})
		})
	}
}
