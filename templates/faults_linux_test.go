//go:build faults

package templates

import "testing"

func TestFaults(t *testing.T) {
	forEachBackend(t, []string{"sema_faults"}, "TestKilledCreators", "-skip=^TestSema|^TestSoak")
}

func TestRaceDetector(t *testing.T) {
	forEachBackend(t, nil, "TestSemaOrdersGoroutines", "-race")
}

func TestSoak(t *testing.T) {
	forEachBackend(t, []string{"sema_faults"}, "TestSoak", "-run=^TestSoak")
}
