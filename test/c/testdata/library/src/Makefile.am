lib_LTLIBRARIES = libgate.la
libgate_la_SOURCES = gate.c ../semaphores/sema_impl.c
pkginclude_HEADERS = gate.h
