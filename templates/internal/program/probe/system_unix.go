//go:build unix

package probe

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/harness"
)

// countDescriptors counts the open descriptors below 256, by filling the gaps between them.
// Asking about each would miss macOS's semaphores, for which fstat says EBADF.
func countDescriptors() int {
	const limit = 256
	var gaps []int
	for last := 0; last < limit; {
		fd, err := syscall.Dup(syscall.Stdout)
		if err != nil {
			break
		}
		gaps = append(gaps, fd)
		last = fd
	}
	for _, fd := range gaps {
		_ = syscall.Close(fd) // The descriptor is only a duplicate.
	}
	return limit + 1 - len(gaps)
}

// emulator names what stands between this program and a real kernel of its
// port, as far as can be seen. A virtual machine runs the real kernel.
func emulator() string {
	if command := harness.UserEmulator(); command != nil {
		return filepath.Base(command[0])
	}
	if version, _ := os.ReadFile("/proc/version"); bytes.Contains(version, []byte("Sun Jan 10 15:06:54 PST 2016")) {
		return "gvisor" // gVisor reports this fixed build date in /proc/version.
	}
	if runtime.GOOS == "darwin" && runtime.GOARCH == "amd64" {
		if out, _ := exec.Command("/usr/sbin/sysctl", "-n", "sysctl.proc_translated").Output(); string(out) == "1\n" {
			return "rosetta"
		}
	}
	return ""
}
