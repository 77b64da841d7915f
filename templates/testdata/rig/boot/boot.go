// Package boot has another system's boot ID. It is apart from package rig, whose tests import
// the code that calls it. It builds only with the same added file, which declares quirks.
package boot

import (
	"slices"
	"syscall"
)

// Restarts counts the machine's restarts, as far as its boot ID goes.
var Restarts byte

// Sysctl takes the place of syscall.Sysctl.
func Sysctl(name string) (string, error) {
	switch {
	case name == "kern.boot_id" && slices.Contains(quirks, "kern.boot_id is 16 bytes"):
		// Any byte may be zero. Here the first is, and so is the last, which syscall.Sysctl drops.
		return string([]byte{0, 1, 2, Restarts, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}), nil
	case name == "kern.bootsessionuuid" && slices.Contains(quirks, "kern.bootsessionuuid is text"):
		return string(rune('A'+Restarts)) + "1234567-89AB-4DEF-8123-456789ABCDEF", nil
	}
	return "", syscall.ENOENT
}
