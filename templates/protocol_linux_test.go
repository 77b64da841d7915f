package templates

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// hooks sends the futex back end's atomics and kernel calls to the explorer in
// internal/sema/protocol_hooks_test.go. Nothing else in its code is changed.
var hooks = strings.NewReplacer("atomic.Uint32", "hookedWord", "atomic.Bool", "hookedFlag", "futexWait(", "hookedWait(", "futexWake(", "hookedWake(",
	"s.crowd.await(", "hookedAwait(s.crowd, ")

// explore runs the shipped futex code through its interleavings, after
// replacing the text right by wrong if right is not empty.
func explore(t *testing.T, right, wrong string) testenv.Outcome {
	dir, replace, found := t.TempDir(), map[string]string{}, 0
	for _, name := range []string{"futex.go", "futex_slot.go", "futex_sleep.go", "futex_crowd.go"} {
		path := filepath.Join(testenv.Root(), scratch.SemaDir, name)
		code := testenv.Read(t, path)
		if right != "" {
			found += strings.Count(code, right)
			code = strings.Replace(code, right, wrong, 1)
		}
		replace[path] = testenv.Write(t, filepath.Join(dir, name), hooks.Replace(code)+keepImport(code))
	}
	if right != "" && found != 1 {
		t.Fatalf("the futex code has %q %d times, want once", right, found)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	return testenv.Shell{T: t, Dir: testenv.Root()}.Try("go", "test", "-v", "-count=1", "-vet=off", "-failfast", "-run=^TestInterleavings$",
		"-overlay="+testenv.Write(t, filepath.Join(dir, "overlay.json"), string(overlay)), "-tags=sema,sema_futex,sema_protocol", "./"+scratch.SemaDir)
}

// keepImport returns a declaration that keeps package atomic in use, if code imports it.
func keepImport(code string) string {
	if strings.Contains(code, `"sync/atomic"`) {
		return "\nvar _ atomic.Bool\n"
	}
	return ""
}

func TestFutexProtocol(t *testing.T) {
	t.Parallel()
	o := explore(t, "", "")
	t.Log(o.Stdout, o.Stderr)
	testenv.Contains(t, o.Stdout, "--- PASS: TestInterleavings ")
}

// Each part of the protocol is needed, and the explorer can tell.
func TestFutexProtocolFindsFaults(t *testing.T) {
	const lostWakeUp = "a waiter sleeps on a positive count"
	for without, c := range map[string]struct{ right, wrong, says string }{
		"the second look":     {"(empty || courteous) && ctx.Err()", "ctx.Err()", lostWakeUp},
		"re-arming":           {"if slot.arm(); slot.count", "if slot.count", lostWakeUp},
		"passing on":          {"_ = slot.wake(s.crowd.bell, s.index)", "", lostWakeUp},
		"the bell":            {"bell.ring(index)", "", lostWakeUp},
		"ending a claim":      {"n - semMin(n, 1)", "n", lostWakeUp},
		"the sequence number": {"f.signal.Add(2)", "", "a cancelled waiter sleeps"},
		"the time-out":        {"= semRecheck", "= time.Hour", lostWakeUp},
		"an atomic take":      {"f.count.CompareAndSwap(n, semMin(n, backendMaxValue)-1)", "f.count.Store(n - 1); true", "a count was lost or invented"},
	} {
		t.Run("without "+without, func(t *testing.T) {
			t.Parallel()
			o := explore(t, c.right, c.wrong)
			testenv.Contains(t, o.Stdout+o.Stderr, "--- FAIL: TestInterleavings ", c.says)
		})
	}
}
