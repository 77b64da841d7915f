package rig

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/external/extposix"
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

func wantNothingMapped(t *testing.T) {
	for sem := range mapped.Range {
		t.Errorf("the semaphore at %#x was never closed", sem)
	}
}

func TestSetOutlivesASecondOpen(t *testing.T) {
	b, path := program.Build{Backend: posixnamed.Backend{Calls: Named{}}}, t.TempDir()+"/set"
	set, err := b.Create(path, base.Config{})
	sematest.Must(t, err)
	if set.Looked(true); set.State() != nil { // This is the watcher's look, which opens and closes the semaphore.
		t.Error("the set is lost")
	}
	second, err := b.Open(path)
	sematest.Must(t, err)
	sematest.Must(t, errors.Join(second.At(0).Post(), second.Close()))
	sematest.Must(t, set.At(0).Wait(sematest.Context(t)))
	sematest.Must(t, errors.Join(b.Remove(path), set.Close()))
	wantNothingMapped(t)
}

func TestExternalOutlivesASecondOpen(t *testing.T) {
	route := extposix.Route{Named: Named{}}
	first, err := route.CreateNamed("/twice", 0, 0o600)
	sematest.Must(t, err)
	second, err := route.OpenNamed("/twice")
	sematest.Must(t, err)
	sematest.Must(t, errors.Join(first.Post(), first.Close()))
	if taken, err := second.TryWait(); !taken {
		t.Errorf("the second External saw no post: %v", err)
	}
	sematest.Must(t, errors.Join(second.Close(), route.RemoveNamed("/twice")))
	wantNothingMapped(t)
}
