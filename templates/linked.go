//go:build unix || windows

package templates

import (
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/program/operator"
	"github.com/semaconf/semaconf/templates/internal/program/probe"
)

// Linked returns the back ends that semaconf has built in, which are the host's that need no
// cgo. If permits is set, their probes test pools too. It is for this module's own use.
func Linked(permits bool) kit.Kit {
	k := kit.Kit{Permits: permits, Self: harness.SelfCommand}
	builds := linkedBuilds()
	for i := range builds {
		b := &builds[i]
		if b.Permits = permits; !source.PoolsHaveFutex(port.Host(), port.Backend{Kind: b.Kind, Via: b.Via}) {
			b.PoolFutex = nil
		}
		k.Backends = append(k.Backends, kit.Backend{Kind: b.Kind, Via: b.Via, Probe: b.Bind(probe.Main)})
	}
	k.Operator = operator.Operator(builds)
	return k
}
