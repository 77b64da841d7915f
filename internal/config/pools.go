package config

import (
	"slices"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
)

// A package of pools alone has no back end. It is planned like any other, as the
// plan says whether pools may use the futex, but it is described by what pools do.

// PoolsAlone reports whether the output is to have pools and nothing else.
func (s *Settings) PoolsAlone() bool { return s.Permits() && !s.Sets() && s.Interop() == "" }

// Pools says how pools work on a port. It is empty for a port that has none.
type Pools struct {
	LockOwner string `json:"lock_owner"` // what a permit's lock belongs to: "open file" or "process"
	Waiters   string `json:"waiters"`    // "sleep" or "poll"
}

// Pools returns how they work on c's port.
func (c Choice) Pools() (p Pools) {
	if c.Backend.Kind == port.None {
		return p
	}
	p = Pools{"process", "poll"}
	if slices.Contains([]string{"linux", "android", "darwin", "windows"}, c.Port.OS) {
		p.LockOwner = "open file"
	}
	if source.PoolsHaveFutex(c.Port, c.Backend) {
		p.Waiters = "sleep"
	}
	return p
}

func (p Pools) String() string {
	if p == (Pools{}) {
		return "no pools"
	}
	return "pools whose waiters " + p.Waiters
}

// poolReason is the Reason in a package of pools alone.
func (c Choice) poolReason() string {
	if c.Backend.Kind == port.None && c.Origin.Layer == BuiltIn {
		return "It has no locks on files that processes share."
	} else if c.Backend.Kind == port.None {
		return "Turned off by " + c.Origin.Layer + "."
	}
	locks := "A permit is a lock on a byte of the pool's file, and belongs to the " + c.Pools().LockOwner + ". "
	switch futex := c.judged(port.Backend{Kind: port.Unnamed, Via: "futex"}); {
	case source.PoolsHaveFutex(c.Port, c.Backend):
		return locks + "Waiters sleep on a futex."
	case !c.Port.Has(port.Backend{Kind: port.Unnamed, Via: "futex"}):
		return locks + "Waiters poll, as the port has no futex."
	case !futex.Usable && futex.Verdict == probe.Works && c.Port.MustProve(futex.Backend) && futex.Evidence != Probed:
		return locks + "Waiters poll, until a probe on a real machine shows that the futex works there."
	case !futex.Usable:
		return locks + "Waiters poll, as the futex " + futex.Why + "."
	case c.Policy.Via.Value == port.Libc:
		return locks + "Waiters poll, as " + c.Policy.Via.Origin.Layer + " rules out the futex."
	}
	return locks + "Waiters poll, as " + c.Origin.Layer + " rules out the futex."
}
