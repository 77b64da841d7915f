AC_INIT([server], [1])
AC_PROG_CC

m4_include([../semaphores/semaphores.m4])
SEMACONF_SEMAPHORES

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
