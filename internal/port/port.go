// Package port names Go's ports and the back ends that can be built for each.
// Kits carry it, so it imports only the standard library.
package port

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
)

// A Port is a GOOS and a GOARCH.
type Port struct{ OS, Arch string }

// Host is the port that this program was built for. It ignores the GOOS and
// GOARCH variables, because go generate sets them for its own purposes.
func Host() Port { return Port{runtime.GOOS, runtime.GOARCH} }

// Parse reads GOOS/GOARCH. It checks only the form.
func Parse(s string) (Port, bool) {
	goos, goarch, _ := strings.Cut(s, "/")
	return Port{goos, goarch}, IsName(goos) && IsName(goarch)
}

// IsName reports whether s could be a GOOS or a GOARCH.
func IsName(s string) bool {
	return s != "" && len(s) <= 32 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func (p Port) String() string { return p.OS + "/" + p.Arch }

// Compare orders ports as "go tool dist list" does.
func Compare(a, b Port) int { return cmp.Or(cmp.Compare(a.OS, b.OS), cmp.Compare(a.Arch, b.Arch)) }

// KnownOS and KnownArch are the names that go/build reserves,
// including some that have no port today.
var (
	KnownOS = strings.Fields(`aix android darwin dragonfly freebsd hurd illumos ios js linux nacl
		netbsd openbsd plan9 solaris wasip1 windows zos`)
	KnownArch = strings.Fields(`386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64
		mips64le mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm`)
)

// IsKnown reports whether Go knows both of the port's names.
func (p Port) IsKnown() bool {
	return p == Host() || slices.Contains(KnownOS, p.OS) && slices.Contains(KnownArch, p.Arch)
}

// Derived maps a GOOS to another system that also satisfies its build tag.
// A file tagged linux, for example, is built for android too.
var Derived = map[string]string{"linux": "android", "darwin": "ios", "solaris": "illumos"}

// HasTag reports whether a build for p satisfies the given tag.
func (p Port) HasTag(tag string) bool {
	return tag == p.OS || tag == p.Arch || Derived[tag] == p.OS || tag == "unix" && p.isUnix()
}

// isUnix assumes that a system which is new to Go is a Unix, as most are.
func (p Port) isUnix() bool {
	return !slices.Contains([]string{"windows", "plan9", "js", "wasip1", "nacl", "zos"}, p.OS)
}

// LinksOnlyWithCgo reports whether every program for p needs a C toolchain.
func (p Port) LinksOnlyWithCgo() bool {
	return p.OS == "ios" || p.OS == "android" && p.Arch != "arm64"
}

// wider maps a processor to the one that also runs its programs.
var wider = map[string]string{"386": "amd64", "arm": "arm64", "mips": "mips64", "mipsle": "mips64le"}

// SharesMachineWith reports whether programs for both ports may run side by side.
// On macOS and Windows, an arm64 machine also translates the other ports' programs.
func (p Port) SharesMachineWith(q Port) bool {
	return p.OS == q.OS && (wider[p.Arch] == q.Arch || wider[q.Arch] == p.Arch || p.OS == "darwin" || p.OS == "windows")
}

// Exe returns the file name of a program called name.
func (p Port) Exe(name string) string {
	if p.OS == "windows" {
		return name + ".exe"
	}
	return name
}
