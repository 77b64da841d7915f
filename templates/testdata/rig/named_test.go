package rig

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/posixnamed"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

func TestChildInheritsNoSemaphore(t *testing.T) {
	b, path := program.Build{Backend: posixnamed.Backend{Calls: Named{}}}, t.TempDir()+"/set"
	set, err := b.Create(path, base.Config{})
	sematest.Must(t, err)
	defer func() { sematest.Must(t, errors.Join(b.Remove(path), set.Close())) }()
	open := 0
	for fd := range descriptors.Range {
		open++
		if out, err := exec.Command("sh", "-c", fmt.Sprintf("! test -e /dev/fd/%d", fd)).CombinedOutput(); err != nil {
			t.Errorf("a child has the semaphore's descriptor: %v %s", err, out)
		}
	}
	if open == 0 {
		t.Error("the set has no descriptor")
	}
}
