//go:build sema_named

package sema

import (
	"fmt"
	"os/exec"
	"testing"
)

func TestRigChildInheritsNoSemaphore(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	if out, err := exec.Command("sh", "-c", fmt.Sprintf("! test -e /dev/fd/%d", set.At(0).impl.sem)).CombinedOutput(); err != nil {
		t.Errorf("a child has the semaphore's descriptor: %v %s", err, out)
	}
}
