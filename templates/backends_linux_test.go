package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

const (
	topPackage    = "./" + source.Top
	faultsPackage = "./" + source.Templates + "/faults"
	peersPackage  = "./" + source.Templates + "/peers"
)

// A variant is one way to build the top folder on this machine.
type variant struct {
	backend port.Backend
	interop string
	cc      string   // empty if the variant does not need cgo
	tags    []string // see the files variant_*.go
}

func plainVariant(b port.Backend) variant {
	if port.Host().NeedsCgo(b) {
		return variant{backend: b, interop: config.InteropLibc, cc: "gcc"}
	}
	return variant{backend: b, interop: config.InteropDefault}
}

// variants has each of Linux's back ends, and two again with the polling code that macOS and
// the BSDs use. One of those also has the per-process locks of the BSDs, Solaris and AIX.
func variants() map[string]variant {
	all := map[string]variant{}
	for _, b := range port.Host().Backends() {
		all[b.Kind+"-"+b.Via] = plainVariant(b)
	}
	named, sysv := all["named-libc"], all["sysv-syscall"]
	named.tags, sysv.tags = []string{"sema_poll"}, []string{"sema_poll", "sema_fcntl"}
	all["named-libc-poll"], all["sysv-syscall-poll-fcntl"] = named, sysv
	return all
}

// goTest runs "go test" on the variant, with more tags and arguments, and returns its output.
func (v variant) goTest(sh testenv.Shell, tags []string, args ...string) string {
	t := sh.T
	t.Helper()
	o := overlayFor(t, v.backend, v.interop)
	if slices.Contains(v.tags, "sema_poll") {
		o.pollPools(t)
	}
	if v.cc != "" {
		sh = sh.With("CGO_ENABLED=1", "CC="+testenv.Need(t, v.cc))
	}
	command := []string{"go", "test", "-v", "-count=1", "-vet=off", "-timeout=1h", o.flag(t), "-tags=" + strings.Join(slices.Concat(v.tags, tags), ",")}
	return sh.Run(append(command, args...)...)
}

func inCheckout(t testing.TB) testenv.Shell {
	return testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"GORACE=atexit_sleep_ms=0"}}
}

// wantPassed requires that the named tests ran, and passes on the totals and the reasons for skips.
func wantPassed(t *testing.T, out string, names ...string) {
	t.Helper()
	for _, name := range names {
		testenv.Contains(t, out, "--- PASS: "+name)
	}
	for line := range strings.Lines(out) {
		if strings.Contains(line, " operations, ") || strings.Contains(line, "this test needs") {
			t.Log(strings.TrimSpace(line))
		}
	}
}

// forEachVariant runs body in isolation for each variant.
func forEachVariant(t *testing.T, body func(t *testing.T, v variant)) {
	for name, v := range variants() {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) { body(t, v) })
		})
	}
}

func testConformance(t *testing.T, v variant) {
	out := v.goTest(inCheckout(t), nil, topPackage)
	wantPassed(t, out, "TestSemaGuardsCounter", "TestSemaPoolGuardsCounters", "TestSemaExternalCounts/sysv")
	// The suite accepts a refusal from a build that has no route, and these builds must have one.
	if v.interop == config.InteropLibc || port.Host().HasGlibcRoute() {
		wantPassed(t, out, "TestSemaExternalCounts/named", "TestSemaExternalCounts/unnamed")
	}
}

func TestConformance(t *testing.T) { forEachVariant(t, testConformance) }

// System V through cgo takes its flags and structures from the headers, as it would on a
// system that is new to Go. TestConformance has glibc's headers, and this has a second library's.
func TestSystemVFromMuslHeaders(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testConformance(t, variant{backend: port.Backend{Kind: port.SysV, Via: port.Libc}, interop: config.InteropLibc, cc: "musl-gcc"})
	})
}

// In place, only the ports that get the fallback build its test.
func TestFallback(t *testing.T) {
	t.Parallel()
	o := overlayFor(t, port.Backend{Kind: port.None}, config.InteropDefault)
	for _, f := range source.In(source.Top) {
		if f.Name == "inplace_other_test.go" {
			o[f.Path()] = string(f.Body)
		}
	}
	wantPassed(t, inCheckout(t).Run("go", "test", "-v", "-count=1", "-vet=off", o.flag(t), "-run=^TestFallback$", topPackage), "TestFallback")
}
