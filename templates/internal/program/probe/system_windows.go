package probe

import (
	"syscall"
	"unsafe"
)

// countDescriptors counts handles, which are small multiples of four.
func countDescriptors() (n int) {
	getInfo := syscall.NewLazyDLL("kernel32.dll").NewProc("GetHandleInformation")
	for handle := uintptr(4); handle < 4096; handle += 4 {
		var flags uint32
		if ok, _, _ := getInfo.Call(handle, uintptr(unsafe.Pointer(&flags))); uint32(ok) != 0 {
			n++
		}
	}
	return n
}

// emulator names what stands in for Windows, if anything does.
func emulator() string {
	if syscall.NewLazyDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		return "wine"
	}
	return ""
}
