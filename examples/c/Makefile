# Where semaconf can run its probes, its choice outranks that of semaphores.h.
# Where it cannot, or is not installed, probed.mk is empty.
export CC CPPFLAGS CFLAGS LDFLAGS LIBS
SEMAPHORE_LIBS = -pthread
CHOICE = $(addprefix -D,$(filter USE_%_SEMAPHORES,$(.VARIABLES)))

handoff: handoff.c semaphores.h probed.mk
	$(CC) $(CHOICE) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LIBS) $(SEMAPHORE_LIBS)

probed.mk:
	-semaconf probe --format make > $@

include probed.mk
