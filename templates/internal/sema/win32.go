//go:build windows && sema_win32

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// Win32 semaphores: a named kernel object for each. Windows destroys one when
// its last handle is closed, so a set lasts only while some process has it open.

const (
	backendKind = "win32"
	backendVia  = "kernel32"
)

var backendSleeps = true

func backendABI() string    { return "win32" }
func backendSlotSize() int  { return pollSlotSize() }
func backendStateSize() int { return 0 }

var (
	procCreateSemaphore  = kernel32DLL.NewProc("CreateSemaphoreW")
	procOpenSemaphore    = kernel32DLL.NewProc("OpenSemaphoreW")
	procReleaseSemaphore = kernel32DLL.NewProc("ReleaseSemaphore")
	procQuerySemaphore   = syscall.NewLazyDLL("ntdll.dll").NewProc("NtQuerySemaphore")
	procParseSDDL        = syscall.NewLazyDLL("advapi32.dll").NewProc("ConvertStringSecurityDescriptorToSecurityDescriptorW")
)

// From winnt.h and winerror.h.
const (
	semaphoreQueryState  = 0x0001
	semaphoreModifyState = 0x0002

	errTooManyPosts      = syscall.Errno(298)
	errNoSystemResources = syscall.Errno(1450)
)

type semHandle struct {
	handle syscall.Handle
}

func (h *semHandle) sysSleep(limit time.Duration) (bool, error) {
	event, err := syscall.WaitForSingleObject(h.handle, uint32((limit+time.Millisecond-1)/time.Millisecond))
	return event == syscall.WAIT_OBJECT_0, os.NewSyscallError("WaitForSingleObject", err)
}

func (h *semHandle) take() (bool, error) { return h.sysSleep(0) }

func (h *semHandle) sysPost() error { return h.raise() }

func (h *semHandle) raise() error {
	ok, _, err := procReleaseSemaphore.Call(uintptr(h.handle), 1, 0)
	switch {
	case uint32(ok) != 0:
		return nil
	case errors.Is(err, errTooManyPosts):
		return fmt.Errorf("%w: %w", ErrOverflow, err)
	}
	return os.NewSyscallError("ReleaseSemaphore", err)
}

func (s *semState) zero() error { return s.drain() }

// count asks ntdll, as kernel32 cannot tell a count without changing it.
func (h *semHandle) count() (int, error) {
	if err := procQuerySemaphore.Find(); err != nil {
		return 0, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	var info struct{ count, limit int32 } // SEMAPHORE_BASIC_INFORMATION, class 0
	status, _, _ := procQuerySemaphore.Call(uintptr(h.handle), 0, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), 0)
	if uint32(status) != 0 {
		return 0, fmt.Errorf("NtQuerySemaphore: status %#x", uint32(status))
	}
	return int(info.count), nil
}

// name returns a global name, so that services and every logged-on user find the same object.
func (h *semHeader) name(i int) string { return fmt.Sprintf(`Global\sema-%016x-%d`, h.Token, i) }

func (s *semState) identity() Identity { return Identity{Name: s.set.file.name(s.index)} }

// No one can take a semaphore away from a process that holds it open.
func isRemovedErrno(error) bool { return false }
func objectHome() string        { return "" }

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

func createHandles(f *semFile, sems []semState, c Config) error {
	return withSecurity(c.Mode, func(security *syscall.SecurityAttributes) (err error) {
		for i := range sems {
			if sems[i].handle, err = createWin32Semaphore(security, f.name(i), c.Value, backendMaxValue); err != nil {
				closeHandles(sems[:i])
				return err
			}
		}
		return nil
	})
}

// withSecurity calls create with the attributes for objects of the given mode.
func withSecurity(mode fs.FileMode, create func(*syscall.SecurityAttributes) error) error {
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

func createWin32Semaphore(security *syscall.SecurityAttributes, name string, value, most int) (syscall.Handle, error) {
	wideName, _ := syscall.UTF16PtrFromString(name) // It fails only for a name with a NUL in it.
	h, _, err := procCreateSemaphore.Call(uintptr(unsafe.Pointer(security)), uintptr(value), uintptr(most), uintptr(unsafe.Pointer(wideName)))
	switch {
	case h != 0 && !errors.Is(err, syscall.ERROR_ALREADY_EXISTS):
		return syscall.Handle(h), nil
	case h != 0: // A name that is taken still gives a handle.
		_ = syscall.CloseHandle(syscall.Handle(h))
	case errors.Is(err, errNoSystemResources):
		return 0, fmt.Errorf("%w: CreateSemaphore: %w", ErrExhausted, err)
	}
	return 0, os.NewSyscallError("CreateSemaphore", err)
}

func openWin32Semaphore(name string) (syscall.Handle, error) {
	wideName, _ := syscall.UTF16PtrFromString(name) // It fails only for a name with a NUL in it.
	h, _, err := procOpenSemaphore.Call(syscall.SYNCHRONIZE|semaphoreQueryState|semaphoreModifyState, 0, uintptr(unsafe.Pointer(wideName)))
	if h == 0 {
		return 0, os.NewSyscallError("OpenSemaphore", err)
	}
	return syscall.Handle(h), nil
}

func openSemaphore(f *semFile, i int) (syscall.Handle, error) {
	h, err := openWin32Semaphore(f.name(i))
	if errors.Is(err, syscall.ERROR_FILE_NOT_FOUND) {
		return 0, fmt.Errorf("%w: Windows destroyed it when the last process closed it", ErrRemoved)
	}
	return h, err
}

func findObject(f *semFile, i int) error {
	h, err := openSemaphore(f, i)
	if err == nil {
		_ = syscall.CloseHandle(h) // It fails only for a value that is not a handle.
	}
	return err
}

func openHandles(f *semFile, sems []semState) (err error) {
	for i := range sems {
		if sems[i].handle, err = openSemaphore(f, i); err != nil {
			closeHandles(sems[:i])
			return err
		}
	}
	return nil
}

// closeHandles spares the handles of a set that the program only forgot to close,
// because they may be all that keeps it alive for other processes.
func closeHandles(sems []semState) {
	for i := range sems {
		if h := sems[i].handle; h != 0 && !sems[i].set.forgotten {
			_ = syscall.CloseHandle(h) // It fails only for a value that is not a handle.
		}
	}
}

func destroyObjects(*semFile, bool) error { return nil }
