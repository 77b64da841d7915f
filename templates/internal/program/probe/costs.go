//go:build unix || windows

package probe

import (
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// usage is what the process holds. A field is -1 if the system cannot tell.
type usage struct{ descriptors, mappings int }

func currentUsage() usage {
	u := usage{descriptors: countDescriptors(), mappings: -1}
	if maps, err := os.ReadFile("/proc/self/maps"); err == nil && (runtime.GOOS == "linux" || runtime.GOOS == "android") {
		u.mappings = strings.Count(string(maps), " rw-s ")
	}
	return u
}

// measure compares a set of one with a set of several, so that what a set costs
// as a whole drops out. Both are small enough for the tightest stock limits.
func (p *prober) measure() (each usage, kernelSets int, err error) {
	const extra = 4
	var added [2]usage
	for i, name := range []string{"one", "several"} {
		before := currentUsage()
		err := p.withSet(name, base.Config{Len: 1 + i*extra}, func(s *set.Set) error {
			now := currentUsage()
			added[i] = usage{now.descriptors - before.descriptors, now.mappings - before.mappings}
			if s.At(0).Identity().Index > 0 {
				kernelSets = 1
			}
			return nil
		})
		if err != nil {
			return each, 0, err
		}
	}
	share := func(total int) int {
		if total < 0 || total%extra != 0 { // The runtime has opened or closed something of its own.
			return -1
		}
		return total / extra
	}
	return usage{share(added[1].descriptors - added[0].descriptors), share(added[1].mappings - added[0].mappings)}, kernelSets, nil
}

func (p *prober) costs() error {
	debug.SetGCPercent(-1) // Otherwise a finalizer could close some other file during the count.
	each, kernelSets, err := p.measure()
	for try := 0; try < 5 && err == nil && min(each.descriptors, each.mappings) < 0; try++ {
		each, kernelSets, err = p.measure()
	}
	if err != nil {
		return err
	}
	say("bytes", p.traits.StateSize)
	say("descriptors", each.descriptors)
	if currentUsage().mappings >= 0 {
		say("mappings", each.mappings)
	}
	say("sysv-sets", kernelSets)
	say("timed-wait", p.traits.TimedWait)
	say("value", p.hasValue)
	return nil
}
