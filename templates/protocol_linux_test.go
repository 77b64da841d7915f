package templates

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// hooks sends the futex back end's atomics and kernel calls to the explorer in
// internal/futex/protocol_hooks_test.go, which also stands in for the waiter group.
var hooks = strings.NewReplacer("atomic.Uint32", "hookedWord", "atomic.Bool", "hookedFlag", "wait.Futex", "hookedFutex",
	"s.awaitNotification(", "hookedAwaitNotification(s, ")

// explore runs the shipped futex code through the explorer, after planting the given faults.
func explore(t *testing.T, faults ...edit) string {
	files := edited(t, "futex", faults...)
	for name, code := range files {
		files[name] = hooks.Replace(code) + keepImports(code)
	}
	return testWith(t, files, "futex", "-failfast", "-tags=sema_protocol", "-run=^TestInterleavings$")
}

// keepImports returns declarations that use the packages whose names the hooks replace.
func keepImports(code string) (uses string) {
	for _, name := range []string{"atomic.Uint32", "wait.Futex"} {
		if strings.Contains(code, name) {
			uses += "\nvar _ " + name + "\n"
		}
	}
	return uses
}

func TestFutexProtocol(t *testing.T) {
	t.Parallel()
	out := explore(t)
	t.Log(out)
	testenv.Contains(t, out, "--- PASS: TestInterleavings ")
}
