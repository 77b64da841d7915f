//go:build sema_named

package sema

import "syscall"

func semOpen(name []byte, flags int, mode uint32, value int) (uintptr, syscall.Errno) {
	if !rigHas("a sem_t is an inherited descriptor") {
		return host_semOpen(name, flags, mode, value)
	}
	fd, err := syscall.Open("/dev/null", syscall.O_RDONLY, 0)
	if err != nil {
		return 0, err.(syscall.Errno)
	}
	sem, errno := host_semOpen(name, flags, mode, value)
	if errno != 0 {
		syscall.Close(fd)
		return 0, errno
	}
	rigDescriptors.Store(uintptr(fd), sem)
	return uintptr(fd), 0
}

func semClose(sem uintptr) {
	host_semClose(rigSem(sem))
	if _, is := rigDescriptors.LoadAndDelete(sem); is {
		syscall.Close(int(sem))
	}
}
