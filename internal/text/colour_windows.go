package text

import (
	"os"
	"syscall"
)

// enableColour asks the console to obey colour codes, and reports whether it will.
// Until it is asked, the classic console prints them.
func enableColour(f *os.File) bool {
	const enableVirtualTerminalProcessing = 0x4
	var mode uint32
	if syscall.GetConsoleMode(syscall.Handle(f.Fd()), &mode) != nil {
		return false
	}
	ok, _, _ := syscall.NewLazyDLL("kernel32.dll").NewProc("SetConsoleMode").Call(f.Fd(), uintptr(mode|enableVirtualTerminalProcessing))
	return ok != 0
}
