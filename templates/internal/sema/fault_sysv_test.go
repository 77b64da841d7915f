//go:build linux && sema_faults && sema_sysv

package sema

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestForeignSetAtOurKey(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		for _, finish := range []func(path string){
			func(string) {},
			func(path string) {
				set, err := OpenOrCreate(path, Config{Value: 9})
				semMust(t, err)
				semMust(t, set.At(0).Post())
			},
		} {
			set, path := newSemTestSet(t, Config{})
			removeIPC(t)
			foreign, errno := semget(set.impl.file.key(0), 2, ipcCreate|ipcExcl|0o600)
			semMust(t, callError("semget", errno))

			_, err := Open(path)
			semWantErr(t, "Open", err, ErrRemoved)
			finish(path)
			semMust(t, Remove(path))
			if n, errno := semctl(foreign, 1, semGetVal, nil); n != 0 || errno != 0 {
				t.Errorf("the foreign set reads %d, %v, want 0", n, errno)
			}
			removeIPC(t)
		}
	})
}

// With all limits at zero the kernel says EINVAL, not ENOSPC.
func TestNoRoomInAnySet(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "0 0 0 0")
		_, err := Create(filepath.Join(t.TempDir(), "set"), Config{Len: 100})
		semWantErr(t, "Create", err, ErrExhausted)
		testenv.Contains(t, fmt.Sprint(err), "SEMMSL", "kernel.sem")
	})
}
