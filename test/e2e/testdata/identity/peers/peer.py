"""Waits on the first semaphore that its arguments describe, and posts to the second."""

import ctypes
import mmap
import os
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)
libc.sem_open.restype = ctypes.c_void_p


def change(identity, by):
    """Wait if by is -1, and post if it is 1."""
    kind, rest = identity.split(":", 1)
    operation = libc.sem_wait if by < 0 else libc.sem_post
    if kind == "sysv":
        set_id, index = map(int, rest.split(":"))
        failed = libc.semop(set_id, struct.pack("Hhh", index, by, 0), ctypes.c_size_t(1))
    elif kind == "named":
        sem = libc.sem_open(rest.encode(), 0)
        failed = not sem or operation(ctypes.c_void_p(sem))
    else:
        offset, path = rest.split(":", 1)
        with open(path, "r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        failed = operation(ctypes.byref(ctypes.c_char.from_buffer(memory, int(offset))))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


change(sys.argv[1], -1)
print("Python was woken")
change(sys.argv[2], 1)
