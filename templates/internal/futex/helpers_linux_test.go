//go:build !sema_protocol

package futex

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
)

func TestMain(m *testing.M) {
	sematest.RunRole()
	m.Run()
}

var sets = set.Sets{Backend: Backend{Calls: sysfutex.Calls{}}}

// A testSet gives its semaphores as this package's own type.
type testSet struct{ base.Set }

func (s testSet) At(i int) *semaphore { return s.Set.At(i).(*semaphore) }
func (s testSet) group() *group       { return s.At(0).group }

func openSet(path string) (testSet, error) {
	s, err := sets.Open(path)
	return testSet{s}, err
}

// newSet makes a set that is removed when the test ends.
func newSet(t *testing.T, c base.Config) (testSet, string) {
	t.Helper()
	c, err := c.WithDefaults(MaxValue)
	sematest.Must(t, err)
	path := filepath.Join(t.TempDir(), "set")
	s, err := sets.Create(path, c)
	sematest.Must(t, err)
	t.Cleanup(func() {
		_ = sets.Remove(path) // The test may have removed and closed the set itself.
		_ = s.Close()
	})
	return testSet{s}, path
}

// newSetRole registers a role that prints a line once it has the set open.
func newSetRole(name string, role func(s testSet, n int) error) string {
	return sematest.NewRole(name, func(path string, n int) error {
		s, err := openSet(path)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return role(s, n)
	})
}

// WaitOnce is exported for the tests that go through the API.
var WaitOnce = newSetRole("wait-once", func(s testSet, n int) error { return s.At(n).Wait(context.Background()) })
