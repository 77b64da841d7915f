package templates

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// withoutTimers returns code that keeps a futex waiter asleep until someone wakes it. As
// shipped it also looks for itself now and then, which would make a lost wake-up only a slow one.
func withoutTimers(t *testing.T, faults ...edit) map[string]string {
	return edited(t, "futex file", append(faults,
		edit{"recheck = ", "recheck = time.Hour + "},
		edit{"scanSoonest = ", "scanSoonest = time.Hour + "},
		edit{"scanLatest  = ", "scanLatest = time.Hour + "})...)
}

// withoutPoolTimers does the same for a pool's waiters.
func withoutPoolTimers(t *testing.T, faults ...edit) map[string]string {
	return edited(t, "pool", append(faults,
		edit{"s.recheck.Reset(s.pauseFor(w))", "if s.recheck.Stop(); s.pauseFor(w) == 0 { s.recheck.Reset(0) }"}, // A search still goes on to its end.
		edit{"p.use.Watch()", ""}, // The watcher would tell the waiters of a removal.
		edit{"value, time.Minute)", "value, time.Hour)"},
		edit{"lease = ", "lease = 3_600_000 + "})...)
}

// wantPasses runs the named tests of a package with the given files.
func wantPasses(t *testing.T, files map[string]string, pkg string, tests ...string) {
	out := testWith(t, files, pkg, "-failfast", "-tags=sema_faults", "-run=^("+strings.Join(tests, "|")+")$")
	for _, name := range tests {
		if strings.Contains(out, "--- SKIP: "+name+" ") {
			t.Log(out) // It names the privilege that it lacks, and would have failed in CI.
		} else {
			testenv.Contains(t, out, "--- PASS: "+name+" ")
		}
	}
}

func TestWakeUps(t *testing.T) {
	t.Parallel()
	wantPasses(t, withoutTimers(t), "futex",
		"TestSleeperIsWoken", "TestGroupIsWoken", "TestGroupSeesSeveralNotifications", "TestGroupSeesUnloggedNotifications",
		"TestCloseWaitsForTheListener", "TestOnlyAPostCanOvertake")
}

func TestPoolWakeUps(t *testing.T) {
	t.Parallel()
	wantPasses(t, withoutPoolTimers(t), "pool", "TestWaiterIsWoken", "TestWaiterWithOnlyTheFileIsWoken")
}
