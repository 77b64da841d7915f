package sema

import (
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The suite runs real processes: the test binary again, in a role.
// This is not TestMain, as the package's own tests may have one.
func init() { sematest.RunRole() }

// semSetPart has the calls that the tests of pools make on sets. It is nil in a package that has no sets.
var semSetPart *semSetCalls

type semSetCalls struct {
	create               func(t *testing.T) (path string)
	openOrCreate, remove func(path string) error
}
