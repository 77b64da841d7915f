package rig

import (
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

func TestKeyInUse(t *testing.T) {
	var host sysvsem.Direct
	for _, otherUsers := range []bool{false, true} {
		var taken, id int32
		b := program.Build{Backend: sysv.Backend{Calls: SysV{squatter: func(key int32) bool {
			if taken == 0 {
				taken = key
				id, _ = host.Get(key, 1, host.Dialect().Create|0o600)
			}
			return otherUsers && key == taken
		}}}}
		path := t.TempDir() + "/set"
		set, err := b.Create(path, base.Config{Len: 8})
		if _, errno := host.Control(id, 0, host.Dialect().Remove, nil); errno != 0 {
			t.Errorf("the other program's set has gone: %v", errno)
		}
		if err != nil {
			t.Errorf("with the first key in use (by another user: %t): %v", otherUsers, err)
			continue
		}
		if set.File.Span != 8 {
			t.Errorf("the set was split into kernel sets of %d", set.File.Span)
		}
		sematest.Must(t, set.Close())
		sematest.Must(t, b.Remove(path))
	}
}
