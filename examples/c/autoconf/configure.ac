AC_INIT([handoff], [1])
AC_PROG_CC

# Where semaconf can run its probes, its choice outranks that of semaphores.h.
SEMAPHORE_LIBS=-pthread
AC_CHECK_PROG([SEMACONF], [semaconf], [semaconf], [false])
eval "$(export CC CPPFLAGS CFLAGS LDFLAGS LIBS; $SEMACONF probe --format sh)"
AS_IF([test -n "$PREFERRED_SEMAPHORES"],
      [CPPFLAGS="$CPPFLAGS -DUSE_${PREFERRED_SEMAPHORES}_SEMAPHORES"])
LIBS="$LIBS $SEMAPHORE_LIBS"

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
