dnl SEMACONF_SEMAPHORES([DIR]) chooses a kind of process-shared semaphore.
dnl In configure.ac:
dnl
dnl     m4_include([semaphores/semaphores.m4])
dnl     SEMACONF_SEMAPHORES
dnl
dnl and with Automake, in Makefile.am:
dnl
dnl     EXTRA_DIST = semaphores
dnl     app_SOURCES = app.c semaphores/sema_impl.c
dnl
dnl That source has the calls in sema.h, and needs Automake's option subdir-objects.
dnl For only the choice, leave it out.
dnl
dnl The macro defines the kind's USE_..._SEMAPHORES name, adds to LIBS, and has config.status
dnl write semaphores-config/semaphores_config.h. It sets and substitutes SEMAPHORE_KIND,
dnl SEMAPHORE_EVIDENCE and SEMAPHORE_LIBS. DIR is where semaphores.h is, from the top
dnl source folder. It is needed only if this file has been copied out of there.

m4_define([_SEMACONF_DIR], m4_dquote(m4_bpatsubst(__file__, [/?[^/]+$], [])))

AC_DEFUN([SEMACONF_SEMAPHORES],
[AC_REQUIRE([AC_PROG_CC])dnl
m4_pushdef([_SEMACONF_HERE], [m4_default([$1], m4_default_quoted(m4_defn([_SEMACONF_DIR]), [.]))])dnl
AC_ARG_WITH([semaphores],
  [AS_HELP_STRING([--with-semaphores=KIND],
    [insist on unnamed, sysv, named or win32 semaphores @<:@default: probe@:>@])])
AC_ARG_VAR([SEMAPHORES_RUNNER], [command that runs the host's programs in a cross build])dnl
AS_CASE([$with_semaphores], [yes], [with_semaphores=])
semaconf_dir="_SEMACONF_HERE"
AS_IF([test ! -f "$srcdir/$semaconf_dir/choose.sh"],
  [AC_MSG_ERROR([[cannot find choose.sh; name its folder with SEMACONF_SEMAPHORES([DIR])]])])

dnl A kind that is preset, as in config.site, counts as one that is insisted on.
semaconf_asked="$with_semaphores $SEMAPHORES $SEMAPHORE_KIND ${semaconf_cv_semaphores%% *}"
semaconf_runner=$SEMAPHORES_RUNNER
AS_IF([test "$cross_compiling" = yes], [: "${semaconf_runner:=false}"])

dnl The script itself judges whether the cached answer still holds.
AC_MSG_CHECKING([which kind of semaphore to use])
AS_ECHO(["$semaconf_cv_answer"]) >conftest.env
: >conftest.log
SEMAPHORES=$semaconf_asked SEMAPHORES_RUNNER=$semaconf_runner $SHELL "$srcdir/$semaconf_dir/choose.sh" \
  -l conftest.log -o conftest.env $CC $CFLAGS $CPPFLAGS $LDFLAGS -- $LIBS 2>conftest.err
semaconf_status=$?
cat conftest.log conftest.err >&AS_MESSAGE_LOG_FD
AS_IF([test $semaconf_status != 0],
  [AC_MSG_RESULT([none])
  cat conftest.err >&2
  AC_MSG_FAILURE([cannot choose a kind of semaphore])])
. ./conftest.env
semaconf_cv_answer=`tr '\012' ';' <conftest.env`
test -s conftest.err || AS_ECHO_N(["(cached) "]) >&AS_MESSAGE_FD
AC_MSG_RESULT([$SEMAPHORE_KIND ($SEMAPHORE_EVIDENCE)])
test -n "$SEMAPHORE_SETTLED" || sed '$d' conftest.err >&2
rm -rf conftest.env conftest.err conftest.log conftest-config

AS_CASE([$SEMAPHORE_KIND],
  [unnamed], [AC_DEFINE([USE_UNNAMED_POSIX_SEMAPHORES], [1], [Define to 1 to use sem_init.])],
  [named], [AC_DEFINE([USE_NAMED_POSIX_SEMAPHORES], [1], [Define to 1 to use sem_open.])],
  [sysv], [AC_DEFINE([USE_SYSV_SEMAPHORES], [1], [Define to 1 to use semget.])],
  [win32], [AC_DEFINE([USE_WIN32_SEMAPHORES], [1], [Define to 1 to use CreateSemaphore.])])
AC_SUBST([SEMAPHORE_KIND])
AC_SUBST([SEMAPHORE_EVIDENCE])
AC_SUBST([SEMAPHORE_MACRO])
AC_SUBST([SEMAPHORE_LIBS])
LIBS="$LIBS $SEMAPHORE_LIBS"
AC_CONFIG_FILES([semaphores-config/semaphores_config.h:]_SEMACONF_HERE[/semaphores_config.h.in])

dnl config.status runs the sed script in extrasub on each file before it fills in the
dnl folders, so each makefile gets paths from its own. The flags follow DEFS, which
dnl the user does not set. A makefile written by hand may use only CPPFLAGS.
dnl Automake's macro is named in halves, or aclocal would bring it in.
semaconf_flags="-D$SEMAPHORE_MACRO=1 -I@top_builddir@/semaphores-config -I@top_srcdir@/$semaconf_dir"
extrasub="$extrasub
s|@DEFS@|& $semaconf_flags|
AC_PROVIDE_IFELSE([AM_INIT][_AUTOMAKE], [], [s|@CPPFLAGS@|& $semaconf_flags|])"
m4_popdef([_SEMACONF_HERE])dnl
])
