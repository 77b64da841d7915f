//go:build sema_sysv

package sema

import "syscall"

// rigSquatter, if it is set, is called before each semget.
var rigSquatter func(key int32) (otherUsers bool)

func semget(key int32, n, flags int) (int32, syscall.Errno) {
	otherUsers := rigSquatter != nil && rigSquatter(key)
	id, errno := host_semget(key, n, flags)
	if errno != syscall.EEXIST || !rigHas("EEXIST comes last") {
		return id, errno
	} else if otherUsers {
		return -1, syscall.EACCES
	} else if _, errno := host_semget(key, n, 0); errno == syscall.EINVAL { // The set that has the key is smaller.
		return -1, errno
	}
	return id, errno
}

// Linux cannot hold a count above 32767, so one that passes it wraps at once.
func semop(id int32, op *sembuf) syscall.Errno {
	errno := host_semop(id, op)
	if errno == syscall.ERANGE && rigHas("semop passes 32767") {
		_, errno = semctl(id, op.num, semSetVal, nil)
	}
	return errno
}
