//go:build unix

package doctor

import "syscall"

// readDescriptors counts doctor's own descriptors, as an estimate of the user's program's.
// Both programs are written in Go, and so raise their soft limit to the hard one.
func readDescriptors(each int64) (resource, error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return nil, err
	}
	// Create keeps the set's file and the file that it locks open, and opens a third for a moment.
	const fixed = 3
	return counted{"descriptors in a process", int64(min(limit.Cur, noLimit)), countDescriptors(), fixed, each, "ulimit -n %d  # at least; for a service, see LimitNOFILE"}, nil
}

// countDescriptors tries each low number. Listing /dev/fd would not do: on the BSDs it is fixed.
func countDescriptors() (open int64) {
	for fd := range 1024 {
		if syscall.Fstat(fd, new(syscall.Stat_t)) == nil {
			open++
		}
	}
	return open
}
