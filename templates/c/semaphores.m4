dnl SEMACONF_SEMAPHORES([DIR]) chooses a kind of process-shared semaphore.
dnl In configure.ac:
dnl
dnl     m4_include([semaphores/semaphores.m4])
dnl     SEMACONF_SEMAPHORES
dnl
dnl It defines the kind's USE_..._SEMAPHORES name, adds to CPPFLAGS and LIBS, and
dnl substitutes SEMAPHORE_LIBS. DIR is where semaphores.h is, from the top source
dnl folder. It is needed only if this file has been copied out of there.

m4_define([_SEMACONF_DIR], m4_dquote(m4_bpatsubst(__file__, [[^/]+$], [.])))

AC_DEFUN([SEMACONF_SEMAPHORES],
[AC_REQUIRE([AC_PROG_CC])dnl
AC_ARG_WITH([semaphores],
  [AS_HELP_STRING([--with-semaphores=KIND],
    [insist on unnamed, sysv, named or win32 semaphores @<:@default: probe@:>@])])
AC_ARG_VAR([SEMAPHORES_RUNNER], [command that runs the host's programs in a cross build])dnl
AS_CASE([$with_semaphores], [yes], [with_semaphores=])
semaconf_dir=`cd "$srcdir" && cd "m4_default([$1], m4_defn([_SEMACONF_DIR]))" && pwd`
AS_IF([test ! -f "$semaconf_dir/choose.sh"],
  [AC_MSG_ERROR([[cannot find choose.sh; name its folder with SEMACONF_SEMAPHORES([DIR])]])])

AS_IF([test "x$semaconf_cv_semaphores_asked" != "x$with_semaphores"],
  [AS_UNSET([semaconf_cv_semaphores])])
semaconf_settled=yes
AC_CACHE_CHECK([which kind of semaphore to use], [semaconf_cv_semaphores],
  [semaconf_runner=$SEMAPHORES_RUNNER
  AS_IF([test "$cross_compiling" = yes], [: "${semaconf_runner:=false}"])
  semaconf_answer=`SEMAPHORES=$with_semaphores SEMAPHORES_RUNNER=$semaconf_runner \
    $SHELL "$semaconf_dir/choose.sh" -v $CC $CFLAGS $CPPFLAGS $LDFLAGS -- $LIBS 2>conftest.err`
  cat conftest.err >&AS_MESSAGE_LOG_FD
  AS_IF([test -z "$semaconf_answer"],
    [AC_MSG_RESULT([none])
    semaconf_why=`sed -n '$s/^choose.sh: //p' conftest.err`
    AC_MSG_FAILURE([$semaconf_why])])
  rm -f conftest.err
  eval "$semaconf_answer"
  semaconf_settled=$SEMAPHORE_SETTLED
  semaconf_cv_semaphores="$SEMAPHORE_KIND ($SEMAPHORE_EVIDENCE)"
  semaconf_cv_semaphores_asked=$with_semaphores
  semaconf_cv_semaphores_cppflags=$SEMAPHORE_CPPFLAGS
  semaconf_cv_semaphores_libs=$SEMAPHORE_LIBS])

AS_CASE([$semaconf_cv_semaphores],
  [unnamed*], [AC_DEFINE([USE_UNNAMED_POSIX_SEMAPHORES], [1], [Define to 1 to use sem_init.])],
  [named*], [AC_DEFINE([USE_NAMED_POSIX_SEMAPHORES], [1], [Define to 1 to use sem_open.])],
  [sysv*], [AC_DEFINE([USE_SYSV_SEMAPHORES], [1], [Define to 1 to use semget.])],
  [win32*], [AC_DEFINE([USE_WIN32_SEMAPHORES], [1], [Define to 1 to use CreateSemaphore.])])
dnl With the name in CPPFLAGS too, semaphores.h may come before config.h.
CPPFLAGS="$CPPFLAGS $semaconf_cv_semaphores_cppflags"
dnl The folder is added last and escaped for make's shell, as a space in it would fail later checks.
semaconf_include=`printf '%s\n' "-I$semaconf_dir" | sed 's|[[^-+,./0-9:=@A-Z_a-z]]|\\\\&|g'`
AC_CONFIG_COMMANDS_PRE([CPPFLAGS="$CPPFLAGS $semaconf_include"])
AC_SUBST([SEMAPHORE_LIBS], [$semaconf_cv_semaphores_libs])
LIBS="$LIBS $SEMAPHORE_LIBS"

dnl An answer that rests on "cannot tell" is not kept for the next run.
AS_IF([test -z "$semaconf_settled"],
  [AS_UNSET([semaconf_cv_semaphores])
  AS_UNSET([semaconf_cv_semaphores_asked])
  AS_UNSET([semaconf_cv_semaphores_cppflags])
  AS_UNSET([semaconf_cv_semaphores_libs])])
])
