# Builds a C program on whichever semaphores work on this machine.
SEMACONF ?= semaconf

handoff: handoff.c semaphores.h semaphores.mk
	$(CC) $(CFLAGS) -o $@ handoff.c $(SEMAPHORE_LIBS)

include semaphores.mk

# If semaconf cannot choose, it fails, and make deletes the empty file.
.DELETE_ON_ERROR:

semaphores.h:
	$(SEMACONF) probe --format header > $@

semaphores.mk:
	$(SEMACONF) probe --format make > $@
