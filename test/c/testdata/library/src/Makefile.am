lib_LTLIBRARIES = libgate.la
libgate_la_SOURCES = gate.c
pkginclude_HEADERS = gate.h
