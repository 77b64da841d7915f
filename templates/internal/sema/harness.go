//go:build sema

package sema

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Probes, benchmarks and tests need these functions beyond the API.
// They are not part of the package that programs import.

// HasTimedWait reports whether waiters sleep in the kernel rather than poll.
func HasTimedWait() bool { return sleepsInKernel() }

// SleepOnce makes one kernel wait. Wait itself would hide a lost wake-up,
// since it looks at the count again every so often.
func (s *Semaphore) SleepOnce(limit time.Duration) (taken bool, err error) {
	return s.impl.sleep(context.Background(), limit)
}

// MapFile maps the whole file at path, shared and writable.
func MapFile(path string) (mem []byte, unmap func(), err error) {
	fd, err := openNoFollow(path, os.O_RDWR)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = fd.Close() }() // The mapping outlives the descriptor.
	info, err := fd.Stat()
	if err == nil {
		mem, err = mapShared(fd, int(info.Size()))
	}
	return mem, func() { unmapShared(mem) }, err
}

// RemoveFolder removes a folder of plain files.
func RemoveFolder(dir string) error {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		_ = os.Remove(filepath.Join(dir, file.Name())) // If a file stays, removing the folder fails and says so.
	}
	return os.Remove(dir)
}

// UserEmulator returns the command line of the emulator, such as qemu-user,
// that is running this program on a Linux kernel. It returns nil if none is.
// Emulators fake /proc/self, but not /proc/thread-self.
func UserEmulator() []string {
	emulator, err := os.Readlink("/proc/thread-self/exe")
	if self, _ := os.Readlink("/proc/self/exe"); err != nil || self == "" || self == emulator {
		return nil
	}
	cmdline, _ := os.ReadFile("/proc/thread-self/cmdline")
	words := strings.Split(string(bytes.TrimSuffix(cmdline, []byte{0})), "\x00")
	// Its options, if it has any, come between its name and ours.
	if len(words) <= len(os.Args) || !strings.HasPrefix(words[1], "-") {
		return []string{emulator}
	}
	return append([]string{emulator}, words[1:len(words)-len(os.Args)]...)
}

// SelfCommand returns the command line that starts this program again.
// Under an emulator it goes through that, as the kernel would give ENOEXEC.
func SelfCommand() ([]string, error) {
	self, err := os.Executable()
	return append(UserEmulator(), self), err
}

// ABI returns what two builds must agree on to share a set.
func ABI() string { return semABI() }

// TryLock takes the lock called name, unless a live process holds it.
func TryLock(name string) (unlock func(), err error) { return lockFile(name, time.Time{}) }

// IsOwnFolder reports whether path is a folder of this user's, and not a link to one.
func IsOwnFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && fileOwner(info) == currentUser()
}
