// Package rig has calls that behave as another system's do, over Linux's own.
// It builds only with the file that templates/rigs_linux_test.go adds, which
// declares goos and quirks.
package rig

import "slices"

func has(quirk string) bool { return slices.Contains(quirks, quirk) }
