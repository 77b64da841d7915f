#!/bin/sh
# This script chooses a kind of process-shared semaphore, by building and
# running probe.c.
#
#     sh choose.sh [-v] [-l LOG] [-o FILE] [COMPILER FLAGS... [-- LIBS...]]
#
# The default command is $CC $CPPFLAGS $CFLAGS $LDFLAGS -- $LIBS. SEMAPHORES=KIND
# insists on a kind, and SEMAPHORES_RUNNER is a command that runs the probe, such
# as an emulator. -v prints what the compiler and the probe say, and -l saves it.
#
# It prints shell assignments. With -o NAME.env it keeps them in that file, and
# writes NAME-config/semaphores_config.h. It changes the two only if the answer
# changes, and probes again only if it could not tell last time or the command
# is another. So a makefile for any make can have:
#
#     semaphores.env: FORCE
#     	sh semaphores/choose.sh -o $@ $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -- $(LIBS)
#     FORCE:
#
# and, in a recipe that depends on that file:
#
#     	. ./semaphores.env && $(CC) -Isemaphores $$SEMAPHORE_CPPFLAGS ... semaphores/sema_impl.c $$SEMAPHORE_LIBS
#
# That source has the calls in sema.h. For only the choice, leave it out.

here=$(dirname -- "$0") || exit
file= log= verbose=
while getopts vl:o: option; do
	case $option in
	v) verbose=yes ;;
	l) log=$OPTARG ;;
	o) file=$OPTARG ;;
	*) exit 2 ;;
	esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || eval "set -- ${CC:-cc} $CPPFLAGS $CFLAGS $LDFLAGS -- $LIBS"
case " $* " in
*" -- "*) ;;
*) set -- "$@" -- ;;
esac
config=${file%.env}-config

# The probe is built here rather than in /tmp, where programs may not be allowed
# to run. The folder of a run that was killed has the ID of no living process.
for work in ./conftest-semaphores[0-9]*; do
	kill -0 "${work#./conftest-semaphores}" 2>/dev/null || rm -rf "$work"
done
work=./conftest-semaphores$$
log=${log:-$work/log}
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# fail also deletes an earlier answer, so that no build goes on with it.
fail() {
	[ ! -f "$work/log" ] || cat "$work/log" >&2
	printf 'choose.sh: %s\n' "$1" >&2
	[ -z "$file" ] || { rm -f -- "$file" "$config/semaphores_config.h" && rmdir -- "$config" 2>/dev/null; }
	exit 1
}

# compile puts $options and probe.c in the place of "--", and $libs last.
# Warnings are off, as the project's are about its own sources.
compile() {
	for word do
		shift
		if [ "$word" = -- ]; then
			set -- "$@" -w $options -o "$work/probe.exe" "$here/probe.c"
		else
			set -- "$@" "$word"
		fi
	done
	said=$("$@" $libs 2>&1)
	status=$?
	printf '%s\n' "$* $libs" ${said:+"$said"} >>"$log"
	return $status
}

# build finds the $libs with which compile succeeds. If none do, $error is its first complaint.
build() {
	error=
	for libs in "$usual" -pthread -lrt "-pthread -lrt"; do
		compile "$@" && return
		error=${error:-$said}
	done
	return 1
}

# run sets $verdict, $cause and $emulator from the probe's report.
run() {
	said=$(eval "$SEMAPHORES_RUNNER \"\$work/probe.exe\"" 2>&1 </dev/null >"$work/report")
	cause="it did not run${said:+: $said}"
	while IFS='"' read -r key value _; do
		printf '%s"%s"\n' "$key" "$value" >>"$log"
		case $key in
		"semaconf-probe verdict ") verdict=$value ;;
		"semaconf-probe cause ") cause=$value ;;
		"semaconf-probe emulator ") emulator=$value ;;
		esac
	done <"$work/report"
}

among() { case " $2 " in *" $1 "*) ;; *) return 1 ;; esac; }

# judge sets $answer for $kind, and $evidence if the kind may be used.
judge() {
	verdict= emulator= options=-D$macro=1
	if build "$@"; then
		run
	else
		cause="the probe does not compile: $error" options="$options -DSEMACONF_LINK"
		build "$@" || verdict=unsupported cause="it does not link"
	fi
	case $verdict/$emulator in
	works/) answer=yes evidence=probed && return ;;
	unsupported/ | broken/) answer="no ($cause)" && return ;;
	works/*) answer=yes evidence=emulated cause="it passed" ;;
	*) evidence=assumed ;;
	esac
	doubt="cannot tell ($cause${emulator:+, under $emulator})"
	if among "$kind" "$failing"; then
		answer="$doubt, and it is expected to fail" evidence= settled=
	elif [ "$evidence" = assumed ]; then
		answer=$doubt settled=
	fi
}

choose() {
	mkdir -p "$work" || fail "cannot make $work"
	options=-DSEMACONF_PLAN libs=
	compile "$@" || fail "the C compiler cannot build $here/probe.c"
	# The letters are spelt out, as Solaris's tr takes a range only in brackets.
	plan=$(LC_ALL=C tr -cs 'abcdefghijklmnopqrstuvwxyz23 :-' '[\012*]' <"$work/probe.exe" | sed -n 's/.*semaconf-plan:/:/p')
	[ -n "$plan" ] || fail "cannot read the plan from the probe with tr and sed"
	IFS=: read -r _ kinds failing posix_libs refused defined _ <<END
$plan
END
	asked=
	for kind in $SEMAPHORES $defined; do
		[ "$kind" != auto ] || continue
		[ "${asked:-$kind}" = "$kind" ] || fail "both $asked and $kind semaphores are asked for"
		among "$kind" "$refused" && fail "the project's settings rule out $kind semaphores"
		asked=$kind
	done

	evidence= settled=$inputs why=
	for kind in ${asked:-$kinds}; do
		case $kind in
		unnamed) macro=USE_UNNAMED_POSIX_SEMAPHORES usual=$posix_libs ;;
		named) macro=USE_NAMED_POSIX_SEMAPHORES usual=$posix_libs ;;
		sysv) macro=USE_SYSV_SEMAPHORES usual= ;;
		win32) macro=USE_WIN32_SEMAPHORES usual= ;;
		*) fail "unknown kind of semaphore \"$kind\"; the kinds are unnamed, sysv, named and win32" ;;
		esac
		judge "$@"
		printf 'checking whether %s semaphores work... %s\n' "$kind" "$answer" >&2
		why="$why${why:+; }$kind: $answer"
		[ -z "$evidence" ] || break
	done
	[ -n "$evidence" ] || fail "no kind of semaphore that is allowed works here${why:+: }$why"
	[ -z "$verbose" ] || cat "$log" >&2
	printf 'choosing semaphores... %s (%s)\n' "$kind" "$evidence" >&2
	SEMAPHORE_KIND=$kind SEMAPHORE_EVIDENCE=$evidence SEMAPHORE_MACRO=$macro SEMAPHORE_LIBS=$libs SEMAPHORE_SETTLED=$settled
}

# save gives the file $1 the text $2, unless it has that already.
save() {
	[ -f "$1" ] && [ "$(cat -- "$1")" = "$2" ] && return
	mkdir -p "$work" && printf '%s\n' "$2" >"$work/new" && mv -f -- "$work/new" "$1" || fail "cannot write $1"
}

# If the inputs cannot be summed, no answer is taken as settled.
sources=$(cat -- "$0" "$here"/*.[ch]) &&
	inputs=$(printf '%s\n' "$@" "$SEMAPHORES" "$SEMAPHORES_RUNNER" "$sources" | cksum) || inputs=
SEMAPHORE_SETTLED=
[ ! -f "$file" ] || eval "$(cat -- "$file")"
[ -n "$inputs" ] && [ "$SEMAPHORE_SETTLED" = "$inputs" ] || choose "$@"

finder=-DSEMACONF_NO_CONFIG
[ -z "$file" ] || finder=-I$config
assignments="SEMAPHORE_KIND=$SEMAPHORE_KIND
SEMAPHORE_EVIDENCE=$SEMAPHORE_EVIDENCE
SEMAPHORE_MACRO=$SEMAPHORE_MACRO
SEMAPHORE_CPPFLAGS='-D$SEMAPHORE_MACRO=1 $(printf '%s\n' "$finder" | sed "s/'/'\\\\''/g")'
SEMAPHORE_LIBS='$SEMAPHORE_LIBS'
SEMAPHORE_SETTLED='$SEMAPHORE_SETTLED'" || fail "sed has failed"
if [ -z "$file" ]; then
	printf '%s\n' "$assignments"
else
	header=$(sed -e "s/@SEMAPHORE_MACRO@/$SEMAPHORE_MACRO/" -e "s/@SEMAPHORE_LIBS@/$SEMAPHORE_LIBS/" "$here/semaphores_config.h.in") &&
		mkdir -p -- "$config" || fail "cannot make $config/semaphores_config.h"
	save "$config/semaphores_config.h" "$header"
	save "$file" "$assignments"
fi
