// Package winsem has the calls on Win32 semaphores.
package winsem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
)

var (
	kernel32             = syscall.NewLazyDLL("kernel32.dll")
	procCreateSemaphore  = kernel32.NewProc("CreateSemaphoreW")
	procOpenSemaphore    = kernel32.NewProc("OpenSemaphoreW")
	procReleaseSemaphore = kernel32.NewProc("ReleaseSemaphore")
	procQuerySemaphore   = syscall.NewLazyDLL("ntdll.dll").NewProc("NtQuerySemaphore")
	procParseSDDL        = syscall.NewLazyDLL("advapi32.dll").NewProc("ConvertStringSecurityDescriptorToSecurityDescriptorW")
)

// From winnt.h, ntstatus.h and winerror.h.
const (
	semaphoreQueryState  = 0x0001
	semaphoreModifyState = 0x0002

	statusAccessDenied = 0xc0000022

	errTooManyPosts      = syscall.Errno(298)
	errNoSystemResources = syscall.Errno(1450)
)

// A Sem is one semaphore.
type Sem syscall.Handle

// TakeWithin takes one from the count, after sleeping for at most limit.
func (s Sem) TakeWithin(_ context.Context, limit time.Duration) (bool, error) {
	event, err := syscall.WaitForSingleObject(syscall.Handle(s), uint32((limit+time.Millisecond-1)/time.Millisecond))
	return event == syscall.WAIT_OBJECT_0, os.NewSyscallError("WaitForSingleObject", err)
}

// Take takes one from the count unless it is zero.
func (s Sem) Take() (bool, error) { return s.TakeWithin(context.Background(), 0) }

// Raise adds one to the count.
func (s Sem) Raise() error {
	ok, _, err := procReleaseSemaphore.Call(uintptr(s), 1, 0)
	switch {
	case uint32(ok) != 0:
		return nil
	case errors.Is(err, errTooManyPosts):
		return fmt.Errorf("%w: %w", base.ErrOverflow, err)
	}
	return os.NewSyscallError("ReleaseSemaphore", err)
}

// Close gives back the handle.
func (s Sem) Close() { _ = syscall.CloseHandle(syscall.Handle(s)) } // It fails only for a value that is not a handle.

// Count asks ntdll, as kernel32 cannot tell a count without changing it.
func (s Sem) Count() (int, error) {
	if err := procQuerySemaphore.Find(); err != nil {
		return 0, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	var info struct{ count, limit int32 } // SEMAPHORE_BASIC_INFORMATION, class 0
	status, _, _ := procQuerySemaphore.Call(uintptr(s), 0, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), 0)
	if uint32(status) == statusAccessDenied {
		return 0, os.NewSyscallError("NtQuerySemaphore", syscall.ERROR_ACCESS_DENIED)
	} else if uint32(status) != 0 {
		return 0, fmt.Errorf("NtQuerySemaphore: status %#x", uint32(status))
	}
	return int(info.count), nil
}

// accessList returns, as SDDL, who may open a set with the given mode. The default
// list would not do: an elevated process's shuts out the same user's other processes.
func accessList(mode fs.FileMode) (string, error) {
	if mode&0o066 != 0 {
		return "D:(A;;GA;;;AU)", nil // All authenticated users get in.
	}
	token, err := syscall.OpenCurrentProcessToken()
	if err != nil {
		return "", os.NewSyscallError("OpenProcessToken", err)
	}
	defer func() { _ = token.Close() }() // It fails only for a value that is not a handle.
	user, err := token.GetTokenUser()
	if err != nil {
		return "", os.NewSyscallError("GetTokenInformation", err)
	}
	sid, err := user.User.Sid.String()
	return "D:(A;;GA;;;" + sid + ")(A;;GA;;;SY)(A;;GA;;;BA)", err // The system and administrators get in too, as root would.
}

// WithSecurity calls create with the attributes for objects of the given mode.
func WithSecurity(mode fs.FileMode, create func(*syscall.SecurityAttributes) error) error {
	list, err := accessList(mode)
	if err != nil {
		return err
	}
	security := &syscall.SecurityAttributes{Length: uint32(unsafe.Sizeof(syscall.SecurityAttributes{}))}
	wideList, _ := syscall.UTF16PtrFromString(list) // It fails only for text with a NUL in it.
	if ok, _, err := procParseSDDL.Call(uintptr(unsafe.Pointer(wideList)), 1, uintptr(unsafe.Pointer(&security.SecurityDescriptor)), 0); uint32(ok) == 0 {
		return os.NewSyscallError(procParseSDDL.Name, err)
	}
	defer func() { _, _ = syscall.LocalFree(syscall.Handle(security.SecurityDescriptor)) }()
	return create(security)
}

// Create makes a semaphore, unless the name is taken.
func Create(security *syscall.SecurityAttributes, name string, value, most int) (Sem, error) {
	wideName, _ := syscall.UTF16PtrFromString(name) // It fails only for a name with a NUL in it.
	h, _, err := procCreateSemaphore.Call(uintptr(unsafe.Pointer(security)), uintptr(value), uintptr(most), uintptr(unsafe.Pointer(wideName)))
	switch {
	case h != 0 && !errors.Is(err, syscall.ERROR_ALREADY_EXISTS):
		return Sem(h), nil
	case h != 0: // A name that is taken still gives a handle.
		Sem(h).Close()
	case errors.Is(err, errNoSystemResources):
		return 0, fmt.Errorf("%w: CreateSemaphore: %w", base.ErrExhausted, err)
	}
	return 0, os.NewSyscallError("CreateSemaphore", err)
}

// Open opens an existing semaphore.
func Open(name string) (Sem, error) {
	wideName, _ := syscall.UTF16PtrFromString(name) // It fails only for a name with a NUL in it.
	h, _, err := procOpenSemaphore.Call(syscall.SYNCHRONIZE|semaphoreQueryState|semaphoreModifyState, 0, uintptr(unsafe.Pointer(wideName)))
	if h == 0 && errors.Is(err, syscall.ERROR_ACCESS_DENIED) { // Its maker may allow only waiting and posting. Then only Count fails.
		h, _, err = procOpenSemaphore.Call(syscall.SYNCHRONIZE|semaphoreModifyState, 0, uintptr(unsafe.Pointer(wideName)))
	}
	if h == 0 {
		return 0, os.NewSyscallError("OpenSemaphore", err)
	}
	return Sem(h), nil
}
