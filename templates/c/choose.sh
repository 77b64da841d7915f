#!/bin/sh
# This script chooses a kind of process-shared semaphore, by building and
# running probe.c.
#
#     sh choose.sh [-v] [-o FILE] [COMPILER FLAGS... [-- LIBS...]]
#
# The default command is $CC $CPPFLAGS $CFLAGS $LDFLAGS -- $LIBS. SEMAPHORES=KIND
# insists on a kind, and SEMAPHORES_RUNNER is a command that runs the probe, such
# as an emulator. -v also prints what the compiler and the probe say.
#
# It prints shell assignments. With -o it keeps them in FILE, which it changes
# only if they change, and it probes again only if it could not tell last time
# or the command is another. So a makefile for any make can have:
#
#     semaphores.env: FORCE
#     	sh semaphores/choose.sh -o $@ $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -- $(LIBS)
#     FORCE:
#
# and, in a recipe that depends on that file:
#
#     	. ./semaphores.env && $(CC) -Isemaphores $$SEMAPHORE_CPPFLAGS ... $$SEMAPHORE_LIBS

here=$(dirname -- "$0") file= verbose=
while getopts vo: option; do
	case $option in
	v) verbose=yes ;;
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

inputs=$(printf '%s\n' "$@" "$SEMAPHORES" "$SEMAPHORES_RUNNER" | cat - "$0" "$here/semaphores.h" "$here/probe.c" | cksum)
if [ -f "$file" ] && grep -q "^SEMAPHORE_SETTLED='$inputs'" "$file"; then
	exit 0
fi

# The probe is built here rather than in /tmp, where programs may not be allowed to run.
work=./conftest-semaphores$$
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$work" && : >"$work/log" || exit

# fail also deletes an earlier answer, so that no build goes on with it.
fail() {
	cat "$work/log" >&2
	printf 'choose.sh: %s\n' "$1" >&2
	[ -z "$file" ] || rm -f -- "$file"
	exit 1
}

# compile puts $options and probe.c in the place of "--", and $libs last.
# Warnings are off, as the project's are about its own sources.
compile() {
	for word do
		shift
		if [ "$word" = -- ]; then
			set -- "$@" -w $options "$here/probe.c"
		else
			set -- "$@" "$word"
		fi
	done
	printf '%s\n' "$* $libs" >>"$work/log"
	"$@" $libs 2>>"$work/log"
}

reported() { sed -n "s/^semaconf-probe $1 \"\(.*\)\".*/\1/p" "$work/report"; }

options="-DSEMACONF_PLAN -o $work/plan.exe" libs=
compile "$@" >&2 || fail "the C compiler cannot build $here/probe.c"
IFS=: read -r _ kinds failing posix_libs _ <<END
$(LC_ALL=C tr -cs 'a-z0-9 :-' '[\n*]' <"$work/plan.exe" | sed -n 's/.*semaconf-plan:/:/p')
END

choice= evidence= settled=$inputs why=
for kind in ${SEMAPHORES:-$kinds}; do
	case $kind in
	unnamed) macro=USE_UNNAMED_POSIX_SEMAPHORES usual=$posix_libs ;;
	named) macro=USE_NAMED_POSIX_SEMAPHORES usual=$posix_libs ;;
	sysv) macro=USE_SYSV_SEMAPHORES usual= ;;
	win32) macro=USE_WIN32_SEMAPHORES usual= ;;
	*) fail "unknown kind of semaphore \"$kind\"; the kinds are unnamed, sysv, named and win32" ;;
	esac
	options="-D$macro=1 -o $work/probe.exe" answer="no (it does not link)"
	for libs in "$usual" -pthread -lrt "-pthread -lrt"; do
		compile "$@" >&2 || continue
		(eval "$SEMAPHORES_RUNNER \"\$work/probe.exe\"") </dev/null >"$work/report" 2>>"$work/log"
		cat "$work/report" >>"$work/log"
		cause=$(reported cause)
		case $(reported verdict) in
		works)
			answer=yes choice=$kind evidence=probed
			[ -z "$(reported emulator)" ] || evidence=emulated
			;;
		unsupported | broken) answer="no ($cause)" ;;
		*)
			answer="cannot tell (${cause:-it did not run})" settled=
			case " $failing " in
			*" $kind "*) answer="$answer, and it is expected to fail" ;;
			*) choice=$kind evidence=assumed ;;
			esac
			;;
		esac
		break
	done
	printf 'checking whether %s semaphores work... %s\n' "$kind" "$answer" >&2
	why="$why${why:+; }$kind: $answer"
	[ -z "$choice" ] || break
done
[ -n "$choice" ] || fail "no kind of semaphore that is allowed works here${why:+: }$why"
[ -z "$verbose" ] || cat "$work/log" >&2
printf 'choosing semaphores... %s (%s)\n' "$choice" "$evidence" >&2

cat >"$work/answer" <<END || exit
SEMAPHORE_KIND=$choice
SEMAPHORE_EVIDENCE=$evidence
SEMAPHORE_CPPFLAGS=-D$macro=1
SEMAPHORE_LIBS='$libs'
SEMAPHORE_SETTLED='$settled'
END
if [ -z "$file" ]; then
	cat "$work/answer"
elif ! cmp -s "$work/answer" "$file"; then
	mv -f -- "$work/answer" "$file"
fi
