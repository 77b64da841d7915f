package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestDefaults(t *testing.T) {
	want := map[string]string{
		"linux": "unnamed via futex", "android": "unnamed via futex", "freebsd": "unnamed via futex",
		"solaris": "unnamed via libc", "illumos": "unnamed via libc",
		"darwin": "sysv via libc", "openbsd": "sysv via libc", "aix": "sysv via libc",
		"netbsd": "sysv via syscall", "dragonfly": "sysv via syscall",
		"ios": "named via libc", "windows": "win32 via kernel32", "plan9": "none", "js": "none", "wasip1": "none",
	}
	s, err := ParseSettings("", "")
	testenv.Must(t, err)
	choices, err := Plan(s, &Lock{})
	if testenv.Must(t, err); len(choices) != 47 {
		t.Errorf("%d ports, want 47", len(choices))
	}
	for _, c := range choices {
		if c.Backend.String() != want[c.Port.OS] || c.Cgo || c.Evidence != Assumed {
			t.Errorf("%s: %s, cgo %t, %s; want %s, assumed, without cgo", c.Port, c.Backend, c.Cgo, c.Evidence, want[c.Port.OS])
		}
	}
}

func TestChoose(t *testing.T) {
	const (
		futexFails   = "linux/arm unnamed futex unsupported %s step=wake errno=ENOSYS\n"
		native, qemu = "probed runner=native", "emulated runner=qemu-arm"
		darwinWorks  = "darwin/arm64 unnamed libc works %s\n"
	)
	for _, c := range []struct{ name, target, yaml, lock, want, reason string }{
		{"a real failure demotes", "linux/arm", "", fmt.Sprintf(futexFails, native), "sysv via syscall assumed []", "unsupported, by a probe (ENOSYS at wake)"},
		{"an emulator's does not", "linux/arm", "", fmt.Sprintf(futexFails, qemu), "unnamed via futex assumed []", "is a futex"},
		{"no port inherits", "linux/arm64", "", fmt.Sprintf(futexFails, native), "unnamed via futex assumed []", ""},
		{"the table rules a kind out", "darwin/arm64", "prefer: unnamed", "", "sysv via libc assumed []", "Passed over: unnamed via libc"},
		{"a real pass overrules it", "darwin/arm64", "prefer: unnamed", fmt.Sprintf(darwinWorks, native), "unnamed via libc probed []", "Preferred by platforms.yaml."},
		{"an emulator's does not", "darwin/arm64", "prefer: unnamed", fmt.Sprintf(darwinWorks, qemu), "sysv via libc assumed []", ""},
		{"android never takes sysv", "android/arm64", "prefer: sysv", "android/arm64 sysv syscall works " + native, "unnamed via futex assumed []", "never used"},
		{"link flags add up", "linux/arm", "via: libc", "linux/arm unnamed libc works " + native + " link=-lrt", "unnamed via libc probed [-pthread -lrt]", "C library"},
		{"via libc, where there is none", "windows/386", "via: libc", "", "win32 via kernel32 assumed []", ""},
		{"a port turned off", "aix/ppc64", "platforms: {aix: {prefer: none, reason: Unused.}}", "", "none assumed []", "Unused."},
		{"one route is expected to fail", "linux/arm", "platforms: {linux: {expect: {unnamed via libc: broken}}}", "", "unnamed via futex assumed []", ""},
		{"a route outranks its kind", "linux/arm", "platforms: {linux: {expect: {Unnamed/Futex: works, unnamed: broken}}}", "", "unnamed via futex assumed []", ""},
		{"cgo never stands in unasked", "linux/arm", "platforms: {linux: {expect: {unnamed/futex: broken}}}", "", "sysv via syscall assumed []", "unnamed via futex is expected to be broken"},
		{"nor does a futex for libc", "linux/arm", "via: libc\nplatforms: {linux: {expect: {unnamed/libc: broken}}}", "", "sysv via libc assumed []", ""},
		{"a new system", "haiku/amd64", "platforms: {haiku: {arch: amd64}}", "", "unnamed via libc assumed []", "first kind left"},
		{"nothing left", "ios/arm64", "", "ios/arm64 named libc broken " + native, "none assumed []", "no back end is left"},
	} {
		s, err := ParseSettings(SettingsName, c.yaml)
		testenv.Must(t, err)
		l, err := ParseLock("", "format 1\n"+c.lock)
		testenv.Must(t, err)
		p, _ := port.Parse(c.target)
		choice := Choose(p, s, l)
		if got := fmt.Sprintf("%s %s %v", choice.Backend, choice.Evidence, choice.Link); got != c.want || !strings.Contains(choice.Reason, c.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", c.name, got, choice.Reason, c.want, c.reason)
		}
	}
}
