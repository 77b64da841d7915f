//go:build unix

package workload

import (
	"syscall"
	"time"
)

// usage returns the process's CPU time, and how often it gave up a processor.
func usage() (cpu time.Duration, sleeps int64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)                        // It fails only for a bad argument.
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), int64(u.Nvcsw) //nolint:unconvert // The field's type varies by port.
}
