package config

import (
	"fmt"

	"github.com/semaconf/semaconf/internal/port"
)

// Rifts describes each pair of ports that can run on one machine, but whose
// back ends cannot share a set.
func Rifts(choices []Choice) (rifts []string) {
	for i, a := range choices {
		for _, b := range choices[i+1:] {
			if a.Port.SharesMachineWith(b.Port) && !canShare(a.Backend, b.Backend) {
				rifts = append(rifts, fmt.Sprintf("programs for %s (%s) and %s (%s) can run on one machine, but cannot share a set%s",
					a.Port, a.Backend, b.Port, b.Backend, bridge(a, b)))
			}
		}
	}
	return rifts
}

// canShare is also true if a port has no back end, as that was not meant to share anything.
// Only the routes to unnamed semaphores lay a set out differently.
func canShare(a, b port.Backend) bool {
	return a == b || a.Kind == port.None || b.Kind == port.None || a.Kind == b.Kind && a.Kind != port.Unnamed
}

// bridge names the setting that gives one of the ports the other's back end, if there is one.
// It would sooner move the port that the user's settings have left alone.
func bridge(a, b Choice) string {
	if a.judged(b.Backend).Usable && (a.Origin.Layer == BuiltIn || !b.judged(a.Backend).Usable) {
		a, b = b, a
	}
	if !b.judged(a.Backend).Usable {
		return ""
	}
	setting := fmt.Sprintf("`prefer: [%s]`", a.Backend.Kind)
	if b.Policy.Require.Value != "" {
		setting = fmt.Sprintf("`require: %s`", a.Backend.Kind)
	}
	if a.Backend.Kind == port.Unnamed && a.Backend.Via == port.Libc {
		setting += " and `via: libc`"
	} else if a.Backend.Kind == port.Unnamed && b.Policy.Via.Value != "" {
		setting += " and `via: default`"
	}
	return fmt.Sprintf("; to make them agree, give %s %s in %s", b.Port, setting, SettingsName)
}
