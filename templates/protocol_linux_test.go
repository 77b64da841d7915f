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
// internal/sema/protocol_hooks_test.go, which also stands in for the crowd.
var hooks = strings.NewReplacer("atomic.Uint32", "hookedWord", "atomic.Bool", "hookedFlag", "futexWait(", "hookedWait(", "futexWake(", "hookedWake(",
	"s.awaitBell(", "hookedAwaitBell(s, ")

// An edit replaces text that must occur once in the files of package sema.
type edit struct{ from, to string }

// editSema returns the code of the named files of package sema, after the edits.
func editSema(t *testing.T, names []string, edits ...edit) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		files[name] = testenv.Read(t, filepath.Join(testenv.Root(), scratch.SemaDir, name))
	}
	for _, e := range edits {
		found := 0
		for name, code := range files {
			found += strings.Count(code, e.from)
			files[name] = strings.Replace(code, e.from, e.to, 1)
		}
		if found != 1 {
			t.Fatalf("%v have %q %d times, want once", names, e.from, found)
		}
	}
	return files
}

// testSemaWith runs tests of the futex back end, with the given files in place of the shipped ones.
func testSemaWith(t *testing.T, files map[string]string, tags, run string) testenv.Outcome {
	dir, replace := t.TempDir(), map[string]string{}
	for name, code := range files {
		replace[filepath.Join(testenv.Root(), scratch.SemaDir, name)] = testenv.Write(t, filepath.Join(dir, name), code)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	sh := testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"TMPDIR=" + t.TempDir()}} // A test that panics leaves its files.
	return sh.Try("go", "test", "-v", "-count=1", "-vet=off", "-failfast", "-run="+run, "-tags=sema,sema_futex,"+tags,
		"-overlay="+testenv.Write(t, filepath.Join(dir, "overlay.json"), string(overlay)), "./"+scratch.SemaDir)
}

// explore runs the shipped futex code through the explorer, after planting the given faults.
func explore(t *testing.T, faults ...edit) testenv.Outcome {
	files := editSema(t, []string{"futex.go", "futex_slot.go", "futex_crowd.go"}, faults...)
	for name, code := range files {
		files[name] = hooks.Replace(code) + keepImport(code)
	}
	return testSemaWith(t, files, "sema_protocol", "^TestInterleavings$")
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
	o := explore(t)
	t.Log(o.Stdout, o.Stderr)
	testenv.Contains(t, o.Stdout, "--- PASS: TestInterleavings ")
}

// Each of these parts of the protocol is needed, and the explorer can tell.
func TestFutexProtocolFindsFaults(t *testing.T) {
	const lostWakeUp = "a waiter sleeps on a positive count"
	for without, c := range map[string]struct{ right, wrong, says string }{
		"the second look":     {"(empty || courteous) && ctx.Err()", "ctx.Err()", lostWakeUp},
		"re-arming":           {"\tslot.arm()\n", "", lostWakeUp},
		"passing on":          {"\tslot.wake(s.set.bell, s.index)", "", lostWakeUp},
		"the bell":            {"bell.ring(index)", "", lostWakeUp},
		"ending a claim":      {"n - semMin(n, 1)", "n", lostWakeUp},
		"the sequence number": {"f.signal.Add(futexInterrupt)", "", "a cancelled waiter sleeps"},
		"the time-out":        {"{ return futexRecheck }", "{ return time.Hour }", lostWakeUp},
		"an atomic take":      {"f.count.CompareAndSwap(n, semMin(n, backendMaxValue)-1)", "f.count.Store(n - 1); true", "a count was lost or invented"},
	} {
		t.Run("without "+without, func(t *testing.T) {
			t.Parallel()
			o := explore(t, edit{c.right, c.wrong})
			testenv.Contains(t, o.Stdout+o.Stderr, "--- FAIL: TestInterleavings ", c.says)
		})
	}
}
