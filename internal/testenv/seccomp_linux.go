package testenv

import (
	"fmt"
	"strings"
	"testing"
)

// Seccomp builds a runner that gives its program a real system call filter.
// action is C, such as "SECCOMP_RET_TRAP" or "SECCOMP_RET_ERRNO | ENOSYS".
func Seccomp(t testing.TB, action string, calls ...string) string {
	t.Helper()
	var rules strings.Builder
	for _, call := range calls {
		fmt.Fprintf(&rules, "BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_%s, 0, 1), BPF_STMT(BPF_RET | BPF_K, %s),\n", call, action)
	}
	return filterRunner(t, rules.String())
}

// LoseWakeUps builds a runner under which waking a shared futex succeeds, and does nothing.
// Go's own futexes are private, and go on working.
func LoseWakeUps(t testing.TB) string {
	t.Helper()
	return filterRunner(t, `BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 24), // the second argument, on a little-endian machine
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1), // FUTEX_WAKE
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
`)
}

func filterRunner(t testing.TB, rules string) string {
	t.Helper()
	return CompileC(t, `#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), // the call's number
		`+rules+`
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 125;
	execvp(argv[1], argv + 1);
	return 127;
}`)
}
