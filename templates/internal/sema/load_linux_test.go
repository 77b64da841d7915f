//go:build sema_faults

package sema

import (
	"fmt"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These are two of the conformance tests at a far larger size. They run with the fault suite.

func TestLoadOfFiftyProcessesRaceToCreate(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.SetSysVLimits(t, "60 60 100 1")
		raceSemCreators(t, 50)
	})
}

func TestLoadOfTwentyThousandWaiters(t *testing.T) {
	for _, sems := range []int{1, 20000} {
		t.Run(fmt.Sprint(sems, " semaphores"), func(t *testing.T) { testSemCrowd(t, 20000, sems) })
	}
}
