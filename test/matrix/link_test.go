//go:build matrix && linux

package matrix

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

func allPorts(t *testing.T) []port.Port {
	s, err := config.ParseSettings("", "")
	testenv.Must(t, err)
	return s.Ports
}

// portsToBuild is all ports. Each costs a build of the standard library, so -short
// takes one for each system that has files of its own, and on Linux each word size and byte order.
func portsToBuild(t *testing.T) []port.Port {
	few := []string{
		"aix/ppc64", "darwin/arm64", "dragonfly/amd64", "freebsd/amd64", "illumos/amd64", "js/wasm",
		"linux/386", "linux/amd64", "linux/s390x", "netbsd/amd64", "openbsd/amd64", "windows/amd64",
	}
	return slices.DeleteFunc(allPorts(t), func(p port.Port) bool { return testing.Short() && !slices.Contains(few, p.String()) })
}

func shellFor(t *testing.T, p port.Port) testenv.Shell {
	return testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"GOOS=" + p.OS, "GOARCH=" + p.Arch, "CGO_ENABLED=0"}}
}

// A program that calls the whole API links on every port that Go can link
// without cgo. On the other five, vet type-checks the package.
func TestGeneratedLinks(t *testing.T) {
	for _, p := range portsToBuild(t) {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			sh := shellFor(t, p)
			if p.LinksOnlyWithCgo() {
				sh.Run("go", "build", "./generated/...")
				return
			}
			sh.Run("go", "build", "-o", filepath.Join(t.TempDir(), "program"), "./test/matrix/testdata/wholeapi")
		})
	}
}

// Only linking shows that a dynamic import and its assembly fit together,
// and a port's default uses only some of them. A kit has them all.
func TestEveryBackendLinks(t *testing.T) {
	for _, p := range portsToBuild(t) {
		// The assembly differs by processor. Elsewhere one port stands for its system.
		firstOfOS := allPorts(t)[slices.IndexFunc(allPorts(t), func(q port.Port) bool { return q.OS == p.OS && q.Arch != "386" })] == p
		if len(p.Backends()) == 0 || p.LinksOnlyWithCgo() || !firstOfOS && p.OS != "darwin" && p.OS != "openbsd" {
			continue
		}
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			testenv.Shell{T: t, Dir: t.TempDir()}.Run(semaconf(), "kit", "--target", p.String(), "-o", "kit")
		})
	}
}

// linkWholeAPI returns a program for p that calls all of a package with the back end b.
func linkWholeAPI(t *testing.T, p port.Port, b port.Backend, interop string) string {
	sh := shellFor(t, p)
	sh.Dir = generateFor(t, p, b, interop)
	main := strings.Replace(testenv.Read(t, "testdata/wholeapi/main.go"), source.Module+"/generated", "user/sema", 1)
	testenv.Write(t, filepath.Join(sh.Dir, "main.go"), main)
	sh.Run("go", "build", "-o", "program", ".")
	return filepath.Join(sh.Dir, "program")
}

// External takes packages from other back ends than the port's own, so each pairing must link.
// The last plan needs a C compiler only when cgo is on.
func TestInteropLinksBesideOtherBackends(t *testing.T) {
	for p, interop := range map[port.Port]string{
		{OS: "darwin", Arch: "arm64"}:  "--interop",
		{OS: "openbsd", Arch: "amd64"}: "--interop",
		{OS: "freebsd", Arch: "amd64"}: "--interop=libc",
	} {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			linkWholeAPI(t, p, port.Backend{Kind: port.Unnamed, Via: "futex"}, interop)
		})
	}
}

var zigTargets = map[port.Port]string{
	{OS: "darwin", Arch: "amd64"}:  "x86_64-macos",
	{OS: "darwin", Arch: "arm64"}:  "aarch64-macos",
	{OS: "freebsd", Arch: "386"}:   "x86-freebsd",
	{OS: "freebsd", Arch: "amd64"}: "x86_64-freebsd",
	{OS: "freebsd", Arch: "arm"}:   "arm-freebsd-eabihf",
	{OS: "freebsd", Arch: "arm64"}: "aarch64-freebsd",
	{OS: "netbsd", Arch: "386"}:    "x86-netbsd",
	{OS: "netbsd", Arch: "amd64"}:  "x86_64-netbsd",
	{OS: "netbsd", Arch: "arm"}:    "arm-netbsd-eabihf",
	{OS: "netbsd", Arch: "arm64"}:  "aarch64-netbsd",
}

// The cgo back ends link against the BSDs' real headers and library stubs.
func TestCgoLinksOnBSD(t *testing.T) {
	testenv.Need(t, "zig")
	for _, p := range []port.Port{{OS: "freebsd", Arch: "amd64"}, {OS: "netbsd", Arch: "amd64"}} {
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			sh := shellFor(t, p).With("CGO_ENABLED=1", "CC=zig cc -target "+zigTargets[p])
			for _, b := range p.Backends() {
				if p.NeedsCgo(b) {
					module := newModule(t)
					testenv.Write(t, filepath.Join(module.Dir, "sema", "platforms.yaml"), "platforms:\n  "+p.OS+": {link: -lrt}\n")
					generate(module, p, b, "--tests", "--interop=libc")
					sh.Dir = module.Dir
					buildTests(sh, "./sema")
				}
			}
		})
	}
}
