SUBDIRS = src
EXTRA_DIST = semaphores
pkginclude_HEADERS = semaphores/semaphores.h
nodist_pkginclude_HEADERS = semaphores-config/semaphores_config.h

# A build in the source tree leaves its objects in the folder.
dist-hook:
	cd $(distdir)/semaphores && rm -rf .deps .dirstamp .libs *.o *.lo
