package rig

import (
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// SysV implements sysvsem.Calls.
type SysV struct {
	sysvsem.Direct
	squatter func(key int32) (otherUsers bool) // if it is set, it is called before each semget
}

func (s SysV) Get(key int32, n, flags int) (int32, syscall.Errno) {
	otherUsers := s.squatter != nil && s.squatter(key)
	id, errno := s.Direct.Get(key, n, flags)
	if errno != syscall.EEXIST || !has("EEXIST comes last") {
		return id, errno
	} else if otherUsers {
		return -1, syscall.EACCES
	} else if _, errno := s.Direct.Get(key, n, 0); errno == syscall.EINVAL { // The set that has the key is smaller.
		return -1, errno
	}
	return id, errno
}

// Op wraps a count at once when it passes 32767, since Linux cannot hold a higher one.
func (s SysV) Op(id int32, op sysvsem.Op) syscall.Errno {
	errno := s.Direct.Op(id, op)
	if errno == syscall.ERANGE && has("semop passes 32767") {
		_, errno = s.Control(id, op.Num, s.Dialect().SetVal, nil)
	}
	return errno
}

func (s SysV) TimedOp(id int32, op sysvsem.Op, limit time.Duration) syscall.Errno {
	if has("no semtimedop") {
		return syscall.ENOSYS
	}
	return s.Direct.TimedOp(id, op, limit)
}
