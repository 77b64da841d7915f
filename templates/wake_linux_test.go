package templates

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// noTimers keeps a futex waiter asleep until someone wakes it. As shipped it also
// looks for itself now and then, which would make a lost wake-up only a slow one.
var noTimers = []edit{
	{"futexRecheck = ", "futexRecheck = time.Hour + "},
	{"futexScanSoonest = ", "futexScanSoonest = time.Hour + "},
	{"futexScanLatest  = ", "futexScanLatest = time.Hour + "},
}

// noPoolTimers does the same for a pool's waiters.
var noPoolTimers = []edit{
	{"s.recheck.Reset(s.pauseFor(w))", "if s.recheck.Stop(); s.pauseFor(w) == 0 { s.recheck.Reset(0) }"}, // A search still goes on to its end.
	{"poolRung, time.Minute)", "poolRung, time.Hour)"},
	{"poolLease = ", "poolLease = 3_600_000 + "},
}

// testWithoutTimers runs the fault tests that match run, after the given edits.
func testWithoutTimers(t *testing.T, run string, edits ...edit) string {
	names := []string{"futex.go", "futex_slot.go", "futex_crowd.go", "file_use.go", "fault_wake_test.go"}
	o := testSemaWith(t, editSema(t, names, slices.Concat(noTimers, edits)...), "sema_faults,sema_permits", run)
	return o.Stdout + o.Stderr
}

func TestWakeUps(t *testing.T) {
	t.Parallel()
	tests := []string{"TestSleeperIsWoken", "TestCrowdIsWoken", "TestCrowdHearsSeveralRings", "TestCloseWaitsForTheListener", "TestOnlyAPostCanOvertake"}
	out := testWithoutTimers(t, "^("+strings.Join(tests, "|")+")$")
	for _, name := range tests {
		testenv.Contains(t, out, "--- PASS: "+name+" ")
	}
}

func TestWakeUpsFindFaults(t *testing.T) {
	// These sleepers would stay for an hour, so there is no need to give them long.
	impatient := edit{"wakePatience = semAmple", "wakePatience = time.Second"}
	for name, c := range map[string]struct {
		fault edit
		test  string
	}{
		"the listener wakes no one":  {edit{"close(m.woken)", "_ = m"}, "TestCrowdIsWoken/post"},
		"no ring":                    {edit{"bell.ring(index)", ""}, "TestCrowdIsWoken/child-post"},
		"only the last ring counts":  {edit{"case rings == before+1:", "case rings != before:"}, "TestCrowdHearsSeveralRings"},
		"Close interrupts no one":    {edit{"u.contents.interrupt()", ""}, "TestSleeperIsWoken/Close"},
		"Close forgets the listener": {edit{"s.bell.ring(i)", ""}, "TestCrowdIsWoken/cancellation"},
		"Remove wakes no one":        {edit{"u.contents.died()", ""}, "TestSleeperIsWoken/Remove"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := testWithoutTimers(t, "^"+strings.ReplaceAll(c.test, "/", "$/^")+"$", c.fault, impatient)
			testenv.Contains(t, out, c.test+": the sleeper was not woken")
		})
	}
}

const futexTags, sysvTags = "sema_futex", "sema_system,sema_sysv,sema_syscall"

// buildWithoutPoolTimers returns the program of fault tests for a back end, after the given edits.
func buildWithoutPoolTimers(t *testing.T, tags string, edits ...edit) string {
	dir, replace := t.TempDir(), map[string]string{}
	for name, code := range editSema(t, []string{"pool_queue.go", "pool_lock.go", "pool_file.go", "fault_pool_wake_test.go"}, slices.Concat(noPoolTimers, edits)...) {
		replace[filepath.Join(testenv.Root(), scratch.SemaDir, name)] = testenv.Write(t, filepath.Join(dir, name), code)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	program := filepath.Join(dir, "sema.test")
	testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "test", "-c", "-vet=off", "-o", program, "-tags=sema,sema_faults,sema_permits,"+tags,
		"-overlay="+testenv.Write(t, filepath.Join(dir, "overlay.json"), string(overlay)), "./"+scratch.SemaDir)
	return program
}

func TestPoolWakeUps(t *testing.T) {
	t.Parallel()
	builds := map[string]string{"futex": buildWithoutPoolTimers(t, futexTags), "sysv": buildWithoutPoolTimers(t, sysvTags)}
	for waker, program := range builds {
		for waiter, waiters := range builds {
			t.Run(waker+"-wakes-"+waiter, func(t *testing.T) {
				out := testenv.Shell{T: t, Env: []string{"SEMA_WAITERS_BUILD=" + waiters}}.Run(program, "-test.v", "-test.failfast", "-test.run=^TestPoolWaiter.*IsWoken$")
				testenv.Contains(t, out, "--- PASS: TestPoolWaiterIsWoken ")
			})
		}
	}
}

func TestPoolWakeUpsFindFaults(t *testing.T) {
	impatient := edit{"poolWakePatience = semAmple", "poolWakePatience = time.Second"}
	for name, c := range map[string]struct {
		fault  edit
		scenes []string
	}{
		"a waiter sleeps on the wrong word": {edit{"s.listen(s.seat)", "s.listen(s.seat + 1)"}, []string{"Release", "Close", "growing"}},
		"a waiter that leaves rings no one": {edit{"old != 0 && old != ticket", "old != 0 && false"}, []string{"giving-up", "becoming-first"}},
		"RemovePool rings no one":           {edit{"newPoolState(p.use.file).ringFirst()", ""}, []string{"RemovePool"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := buildWithoutPoolTimers(t, futexTags, c.fault, impatient)
			out := testenv.Shell{T: t}.Try(program, "-test.run=^TestPoolWaiterIsWoken$/^("+strings.Join(c.scenes, "|")+")$").Stdout
			for _, scene := range c.scenes {
				testenv.Contains(t, out, scene+": the sleeper was not woken")
			}
		})
	}
}
