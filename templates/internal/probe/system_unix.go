//go:build unix && sema

package probe

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/sema"
)

// countDescriptors relies on the lowest free descriptor being the next used.
func countDescriptors() (n int) {
	for fd := range 256 {
		var stat syscall.Stat_t
		if !errors.Is(syscall.Fstat(fd, &stat), syscall.EBADF) {
			n++
		}
	}
	return n
}

// emulator names what stands between this program and a real kernel of its
// port, as far as can be seen. A virtual machine runs the real kernel.
func emulator() string {
	if command := sema.UserEmulator(); command != nil {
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
