AC_INIT([semaphores], [1])
AC_PROG_CC
LIBS=-pthread
for kind in UNNAMED NAMED SYSV; do
  AC_RUN_IFELSE([AC_LANG_SOURCE([[#define $kind
#include "$srcdir/check.c"]])], [], [AC_MSG_ERROR([$kind failed])])
done
AC_OUTPUT
