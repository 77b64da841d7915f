//go:build unix

package operator

import (
	"errors"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// cSysV semaphores are in kernel sets, each of which has the stamp as its semaphore 0.
type cSysV struct {
	*cSet
	calls sysvsem.Calls
}

func (s cSysV) describe(all []semaphoreDescription) error {
	for k := 0; k*s.span < s.len; k++ {
		id, err := s.find(k)
		if err != nil {
			return err
		}
		for i := k * s.span; i < min((k+1)*s.span, s.len); i++ {
			d, shownID := &all[i], int(id)
			d.ID, d.Waiters = &shownID, sysvWaiters(s.calls, id, d.Number)
			if n, errno := s.value(id, d.Number); errno == 0 {
				d.Count = &n
			}
		}
	}
	return nil
}

func (s cSysV) destroy() error {
	for k := 0; k*s.span < s.len; k++ {
		id, err := s.find(k)
		if err == nil {
			_, errno := s.calls.Control(id, 0, s.calls.Dialect().Remove, nil)
			err = sys.Error("semctl", errno)
		}
		if err != nil && !errors.Is(err, base.ErrRemoved) {
			return err
		}
	}
	return nil
}

func (s cSysV) value(id int32, number int) (int, syscall.Errno) {
	return s.calls.Control(id, uint16(number), s.calls.Dialect().GetVal, nil)
}

// find returns the ID of kernel set k. It gives ErrRemoved unless the key, maker, size and
// stamp all agree with the file. The maker of a draft may have died before it set the stamp.
func (s cSysV) find(k int) (int32, error) {
	id, errno := s.calls.Get(s.key(k), 0, 0)
	if errno == syscall.ENOENT {
		return 0, set.Noun.Gone()
	} else if errno != 0 {
		return 0, sys.Error("semget", errno)
	}
	var status semidDS
	stamp, errno := s.value(id, 0)
	if errno == 0 {
		_, errno = s.calls.Control(id, 0, s.calls.Dialect().Stat, unsafe.Pointer(&status))
	}
	size := 1 + min(s.span, s.len-k*s.span)
	switch err := sys.Error("semctl", errno); {
	case sysvsem.IsGone(err), errno == syscall.EACCES && s.file.Owner() == file.Sys.User(): // A user can always read their own sets.
		return 0, set.Noun.Gone()
	case err != nil:
		return 0, err
	case !status.wasMadeBy(s.file.Owner()), !s.hasSize(id, size), stamp != int(s.stamp) && (stamp != 0 || s.wasUsed(id, size, &status)):
		return 0, set.Noun.Gone()
	}
	return id, nil
}

// hasSize asks for the last semaphore and the next, since the place of sem_nsems differs by port.
func (s cSysV) hasSize(id int32, size int) bool {
	_, last := s.value(id, size-1)
	_, beyond := s.value(id, size)
	return last == 0 && beyond == syscall.EINVAL
}

// wasUsed reports whether semop has ever been called on a kernel set.
func (s cSysV) wasUsed(id int32, size int, status *semidDS) bool {
	if isLinux { // The field sem_otime follows struct ipc64_perm. A process ID could be hidden by a namespace.
		if strconv.IntSize == 32 {
			return status[9] != 0
		}
		return status[12]|status[13] != 0
	}
	const getPID = 4 // This is GETPID, from sys/sem.h.
	for number := range size {
		if pid, errno := s.calls.Control(id, uint16(number), getPID, nil); pid != 0 || errno != 0 {
			return true
		}
	}
	return false
}

// A semidDS is larger than any struct semid_ds.
type semidDS [64]uint32

// wasMadeBy reads the field cuid of struct ipc_perm, from sys/ipc.h.
func (status *semidDS) wasMadeBy(user uint32) bool {
	switch runtime.GOOS {
	case "linux", "android":
		return status[3] == user
	case "freebsd", "openbsd":
		return status[0] == user
	case "dragonfly": // Its user IDs here have had 16 bits.
		return uint16(status[0]) == uint16(user)
	}
	return status[2] == user
}
