//go:build windows && sema_win32

package sema

import (
	"bytes"
	"syscall"
	"testing"
	"unsafe"
)

// An elevated process's default access list names administrators, and not the user.
func TestPrivateSetNamesItsUser(t *testing.T) {
	set, _ := newSemTestSet(t, Config{})
	const accessList = 4 // DACL_SECURITY_INFORMATION
	security, size := make([]byte, 4096), uint32(0)
	get := syscall.NewLazyDLL("advapi32.dll").NewProc("GetKernelObjectSecurity")
	if ok, _, err := get.Call(uintptr(set.At(0).impl.handle), accessList, uintptr(unsafe.Pointer(&security[0])), uintptr(len(security)), uintptr(unsafe.Pointer(&size))); uint32(ok) == 0 {
		t.Fatal(err)
	}
	token, err := syscall.OpenCurrentProcessToken()
	semMust(t, err)
	defer func() { semMust(t, token.Close()) }()
	user, err := token.GetTokenUser()
	semMust(t, err)
	if sid := user.User.Sid; !bytes.Contains(security[:size], unsafe.Slice((*byte)(unsafe.Pointer(sid)), sid.Len())) {
		t.Error("the semaphore's access list does not name the user")
	}
}
