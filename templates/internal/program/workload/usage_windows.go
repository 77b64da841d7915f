package workload

import (
	"syscall"
	"time"
)

// usage returns the process's CPU time. Windows does not count its sleeps.
func usage() (cpu time.Duration, sleeps int64) {
	var made, ended, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(self, &made, &ended, &kernel, &user) // It fails only for a bad handle.
	for _, t := range []syscall.Filetime{kernel, user} {
		cpu += (time.Duration(t.HighDateTime)<<32 + time.Duration(t.LowDateTime)) * 100
	}
	return cpu, -1
}
