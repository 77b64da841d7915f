//go:build wide

package templates

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// Each of these parts of the protocol is needed, and the explorer can tell.
func TestWideFutexProtocolFindsFaults(t *testing.T) {
	const lostWakeUp = "a waiter sleeps on a positive count"
	for without, c := range map[string]struct{ right, wrong, says string }{
		"the second look":     {"(empty || givesWay) && ctx.Err()", "ctx.Err()", lostWakeUp},
		"re-arming":           {"\tslot.arm()\n", "", lostWakeUp},
		"passing on":          {"\tslot.wake(s.group.futex, s.Index)", "", lostWakeUp},
		"the group futex":     {"futex.notify(index)", "", lostWakeUp},
		"ending a claim":      {"n - base.Min(n, 1)", "n", lostWakeUp},
		"the sequence number": {"f.signal.Add(interrupt)", "", "a cancelled waiter sleeps"},
		"the time-out":        {"s.WaitOn(ctx, s, recheck)", "s.WaitOn(ctx, s, time.Hour)", lostWakeUp},
		"an atomic take":      {"f.count.CompareAndSwap(n, base.Min(n, MaxValue)-1)", "f.count.Store(n - 1); true", "a count was lost or invented"},
	} {
		t.Run("without "+without, func(t *testing.T) {
			t.Parallel()
			testenv.Contains(t, explore(t, edit{c.right, c.wrong}), "--- FAIL: TestInterleavings ", c.says)
		})
	}
}

// The sleepers below would stay for an hour, so there is no need to give them long.
const impatient = "-wake-patience=1s"

func TestWideWakeUpsFindFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault edit
		test  string
	}{
		"the listener wakes no one":         {edit{"close(m.woken)", "_ = m"}, "TestGroupIsWoken/post"},
		"no notification":                   {edit{"futex.notify(index)", ""}, "TestGroupIsWoken/child-post"},
		"only the last notification counts": {edit{"if (now-oneNotification)/oneNotification == seen/oneNotification {", "if true {"}, "TestGroupSeesSeveralNotifications"},
		"a gap in the log is passed":        {edit{"g.wake) {", "g.wake) && false {"}, "TestGroupSeesUnloggedNotifications"},
		"Close interrupts no one":           {edit{"u.Contents.Interrupt()", ""}, "TestSleeperIsWoken/Close"},
		"Close forgets the listener":        {edit{"s.group.futex.notify(s.Index)", ""}, "TestGroupIsWoken/cancellation"},
		"Remove wakes no one":               {edit{"u.Contents.WakeAll()", ""}, "TestSleeperIsWoken/Remove"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := testWith(t, withoutTimers(t, c.fault), "futex", "-run=^"+strings.ReplaceAll(c.test, "/", "$/^")+"$", impatient)
			testenv.Contains(t, out, c.test+": the sleeper was not woken")
		})
	}
}

func TestWidePoolWakeUpsFindFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault  edit
		scenes []string
	}{
		"a waiter sleeps on the wrong word":    {edit{"word := &s.mem.entries[s.entry].renewed\n\tvalue :=", "word := &s.mem.entries[s.entry+1].renewed\n\tvalue :="}, []string{"Release", "Close", "growing"}},
		"a waiter that leaves notifies no one": {edit{"old != 0 && old != ticket", "old != 0 && false"}, []string{"giving-up", "becoming-first"}},
		"Remove notifies no one":               {edit{"newState(p.use.File, p.opener.Futex).notifyFirst()", ""}, []string{"Remove"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := testWith(t, withoutPoolTimers(t, c.fault), "pool", "-run=^TestWaiterIsWoken$/^("+strings.Join(c.scenes, "|")+")$", impatient)
			for _, scene := range c.scenes {
				testenv.Contains(t, out, scene+": the sleeper was not woken")
			}
		})
	}
}
