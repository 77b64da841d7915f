// Package harness has what probes, benchmarks and tests need beyond the API.
// Programs never import it.
package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/file"
)

// MapFile maps the whole file at path, shared and writable.
func MapFile(path string) (mem []byte, unmap func(), err error) {
	fd, err := file.Sys.Open(path, os.O_RDWR)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = fd.Close() }() // The mapping outlives the descriptor.
	info, err := fd.Stat()
	if err == nil {
		mem, err = file.Sys.Map(fd, int(info.Size()))
	}
	return mem, func() { file.Sys.Unmap(mem) }, err
}

// RemoveFolder removes a folder of plain files.
func RemoveFolder(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(dir, entry.Name())) // If a file stays, removing the folder fails and says so.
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
