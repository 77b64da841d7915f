//go:build faults

package templates

import (
	"fmt"
	"testing"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

var faultTags = []string{"sema_faults"}

func TestFaults(t *testing.T) {
	forEachVariant(t, func(t *testing.T, v variant) {
		sh := inCheckout(t)
		wantPassed(t, v.goTest(sh, faultTags, "-skip=^TestSoak", faultsPackage), "TestKilledCreators")
		wantPassed(t, v.goTest(sh, faultTags, "-run=^TestLoad", topPackage), "TestLoadOfTwentyThousandWaiters")
		if len(v.tags) > 0 { // The package's own run of this test has no variant.
			const name = "TestLosingOnePermitGivesBackTheRest"
			wantPassed(t, v.goTest(sh, nil, "-run="+name, "./"+source.Templates+"/pool"), name)
		}
	})
}

func TestRaceDetector(t *testing.T) {
	forEachVariant(t, func(t *testing.T, v variant) {
		v.cc = "gcc"
		wantPassed(t, v.goTest(inCheckout(t), nil, "-race", topPackage), "TestSemaOrdersGoroutines")
	})
}

func TestSoak(t *testing.T) {
	forEachVariant(t, func(t *testing.T, v variant) {
		wantPassed(t, v.goTest(inCheckout(t), faultTags, "-run=^TestSoak", faultsPackage), "TestSoak ", "TestSoakLife", "TestSoakPool")
	})
}

// TestScale prints BenchmarkScale for the back ends with the least and the most work for each semaphore.
func TestScale(t *testing.T) {
	for _, name := range []string{"unnamed-futex", "named-libc"} {
		t.Run(name, func(t *testing.T) {
			out := variants()[name].goTest(inCheckout(t), faultTags, "-run=NONE", "-bench=Scale", faultsPackage)
			testenv.Contains(t, out, "ns/semaphore")
			fmt.Print(out)
		})
	}
}
