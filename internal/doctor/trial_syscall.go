//go:build linux || freebsd || netbsd || dragonfly

package doctor

import (
	"runtime"
	"slices"
	"syscall"

	"github.com/semaconf/semaconf/internal/port"
)

// semgetCalls has the words of a call to semget on each Linux port. Some reach it through ipc.
// The numbers are from golang.org/x/sys/unix, as package syscall has only one or the other.
var semgetCalls = map[string][]uintptr{
	"amd64": {64}, "arm64": {190}, "loong64": {190}, "riscv64": {190}, "arm": {299}, "mips64": {5062}, "mips64le": {5062},
	"386": {117, 2}, "ppc64": {117, 2}, "ppc64le": {117, 2}, "s390x": {117, 2}, "mips": {4117, 2}, "mipsle": {4117, 2},
}

func semgetRefusal() string {
	call := []uintptr{221} // The three BSDs agree on this number.
	if port.Host().HasTag("linux") {
		call = semgetCalls[runtime.GOARCH]
		if call == nil {
			return ""
		}
	}
	const anyKey = 0x5e3ac0
	call = slices.Concat(call, []uintptr{anyKey, 0, 0, 0})
	switch _, _, errno := syscall.Syscall6(call[0], call[1], call[2], call[3], call[4], 0, 0); errno {
	case syscall.ENOSYS:
		return "ENOSYS"
	case syscall.EPERM:
		return "EPERM"
	}
	return ""
}
