AC_INIT([gate], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror])
AM_PROG_AR
LT_INIT
m4_include([semaphores/semaphores.m4])
SEMACONF_SEMAPHORES
AC_CONFIG_FILES([Makefile src/Makefile])
AC_OUTPUT
