server: server.c semaphores/sema_impl.c semaphores.env
	. ./semaphores.env && $(CC) -Isemaphores $$SEMAPHORE_CPPFLAGS $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ server.c semaphores/sema_impl.c $(LIBS) $$SEMAPHORE_LIBS

# The script probes only when it must, and changes the file only when its answer changes.
semaphores.env: FORCE
	@sh semaphores/choose.sh -o $@ $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -- $(LIBS)

FORCE:
