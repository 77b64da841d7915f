package set

import (
	"os"
	"runtime"
	"syscall"

	"github.com/semaconf/semaconf/templates/internal/file"
)

func init() { bootID, isInMemory = linuxBootID, isOnTmpfs }

func linuxBootID() ([]byte, error) {
	if runtime.GOOS == "android" { // Sets on Android record no boot ID.
		return nil, nil
	}
	return os.ReadFile("/proc/sys/kernel/random/boot_id")
}

func isOnTmpfs(f *file.File) bool {
	const tmpfsMagic = 0x01021994 // from linux/magic.h
	var stat syscall.Statfs_t
	return syscall.Fstatfs(int(f.FD.Fd()), &stat) == nil && stat.Type == tmpfsMagic
}
