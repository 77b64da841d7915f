package win32

import (
	"bytes"
	"path/filepath"
	"syscall"
	"testing"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// An elevated process's default access list names administrators, and not the user.
func TestPrivateSetNamesItsUser(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "set")
	s := set.New(Backend{}, path, base.Config{Len: 1, Mode: 0o600})
	sematest.Must(t, s.Create())
	defer func() { sematest.Must(t, s.Close()) }()
	const accessList = 4 // DACL_SECURITY_INFORMATION
	security, size := make([]byte, 4096), uint32(0)
	get := syscall.NewLazyDLL("advapi32.dll").NewProc("GetKernelObjectSecurity")
	if ok, _, err := get.Call(uintptr(s.Sems[0].Handle.(*handle).Sem), accessList, uintptr(unsafe.Pointer(&security[0])), uintptr(len(security)), uintptr(unsafe.Pointer(&size))); uint32(ok) == 0 {
		t.Fatal(err)
	}
	token, err := syscall.OpenCurrentProcessToken()
	sematest.Must(t, err)
	defer func() { sematest.Must(t, token.Close()) }()
	user, err := token.GetTokenUser()
	sematest.Must(t, err)
	if sid := user.User.Sid; !bytes.Contains(security[:size], unsafe.Slice((*byte)(unsafe.Pointer(sid)), sid.Len())) {
		t.Error("the semaphore's access list does not name the user")
	}
}
