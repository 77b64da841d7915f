//go:build sema_sysv

package sema

import "testing"

func TestRigKeyInUse(t *testing.T) {
	for _, otherUsers := range []bool{false, true} {
		var taken, id int32
		rigSquatter = func(key int32) bool {
			if taken == 0 {
				taken = key
				id, _ = host_semget(key, 1, ipcCreate|0o600)
			}
			return otherUsers && key == taken
		}
		path := t.TempDir() + "/set"
		set, err := Create(path, Config{Len: 8})
		if _, errno := semctl(id, 0, ipcRemove, nil); errno != 0 {
			t.Errorf("the other program's set has gone: %v", errno)
		}
		if err != nil {
			t.Errorf("with the first key in use (by another user: %t): %v", otherUsers, err)
			continue
		}
		if set.impl.file.Span != 8 {
			t.Errorf("the set was split into kernel sets of %d", set.impl.file.Span)
		}
		semMust(t, set.Close())
		semMust(t, Remove(path))
	}
	rigSquatter = nil
}
