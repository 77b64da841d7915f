package boot_test

import (
	"errors"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/testdata/rig/boot"
)

func TestRestartFreesATakenCount(t *testing.T) {
	path := t.TempDir() + "/set"
	takeAndKeep := func(when string, want bool) {
		set, err := sema.OpenOrCreate(path, sema.Config{Value: 1})
		sematest.Must(t, err)
		taken, err := set.At(0).TryWait()
		sematest.Must(t, errors.Join(err, set.Close()))
		if taken != want {
			t.Errorf("%s, TryWait returned %t", when, taken)
		}
	}
	takeAndKeep("at first", true)
	takeAndKeep("before the restart", false)
	boot.Restarts++
	takeAndKeep("after the restart", true)
	takeAndKeep("later", false)
}
