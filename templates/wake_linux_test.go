package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// noTimers keeps a futex waiter asleep until someone wakes it. As shipped it also
// looks for itself now and then, which would make a lost wake-up only a slow one.
var noTimers = []edit{
	{"futexRecheck = ", "futexRecheck = time.Hour + "},
	{"futexScanSoonest = ", "futexScanSoonest = time.Hour + "},
	{"futexScanLatest  = ", "futexScanLatest = time.Hour + "},
	{"s.recheck.Reset(s.pauseFor(w))", "s.recheck.Stop()"},
	{"poolLease = ", "poolLease = 3_600_000 + "},
}

// testWithoutTimers runs the fault tests that match run, after the given edits.
func testWithoutTimers(t *testing.T, run string, edits ...edit) string {
	names := []string{"futex.go", "futex_slot.go", "futex_crowd.go", "file_use.go", "pool_queue.go", "fault_wake_test.go"}
	o := testSemaWith(t, editSema(t, names, slices.Concat(noTimers, edits)...), "sema_faults,sema_permits", run)
	return o.Stdout + o.Stderr
}

func TestWakeUps(t *testing.T) {
	t.Parallel()
	tests := []string{"TestSleeperIsWoken", "TestCrowdIsWoken", "TestCrowdHearsSeveralRings", "TestCloseWaitsForTheListener", "TestOnlyAPostCanOvertake", "TestPoolWaiterIsWoken"}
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
		"the listener wakes no one":                {edit{"close(m.woken)", "_ = m"}, "TestCrowdIsWoken/post"},
		"no ring":                                  {edit{"bell.ring(index)", ""}, "TestCrowdIsWoken/child-post"},
		"only the last ring counts":                {edit{"case rings == before+1:", "case rings != before:"}, "TestCrowdHearsSeveralRings"},
		"Close interrupts no one":                  {edit{"u.contents.interrupt()", ""}, "TestSleeperIsWoken/Close"},
		"Close forgets the listener":               {edit{"s.bell.ring(i)", ""}, "TestCrowdIsWoken/cancellation"},
		"Remove wakes no one":                      {edit{"u.contents.died()", ""}, "TestSleeperIsWoken/Remove"},
		"a pool's waiter sleeps on the wrong word": {edit{"s.listen(&s.mem.seats[s.seat].renewed)", "s.listen(&s.mem.seats[s.seat+1].renewed)"}, "TestPoolWaiterIsWoken"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := testWithoutTimers(t, "^"+strings.ReplaceAll(c.test, "/", "$/^")+"$", c.fault, impatient)
			testenv.Contains(t, out, c.test+": the sleeper was not woken")
		})
	}
}
