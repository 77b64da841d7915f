SUBDIRS = src
EXTRA_DIST = semaphores
pkginclude_HEADERS = semaphores/semaphores.h
nodist_pkginclude_HEADERS = semaphores-config/semaphores_config.h
