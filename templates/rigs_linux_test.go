//go:build rigs && (amd64 || arm64)

package templates

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A rig is the shipped code, built on Linux as if for another system. Only the
// bare calls are replaced, by package testdata/rig, which behaves as that system's
// source says. A rig tests our logic. It is no evidence about the system.

// quirks are the ways in which the systems differ from Linux. Their System V
// limits come from platforms.yaml, and their futexes' results are in testdata/rig/futex.go.
var quirks = []struct{ name, systems, source string }{
	{"semop passes 32767", "darwin openbsd netbsd dragonfly illumos", "each kern/sysv_sem.c; illumos uts/common/syscall/sem.c"},
	{"EEXIST comes last", "darwin openbsd netbsd dragonfly illumos", "the same files"},
	{"no semtimedop", "darwin openbsd netbsd dragonfly freebsd", "each sys/sem.h"},
	{"sem_init gives ENOSYS", "darwin", "XNU libsyscall/wrappers/posix_sem_obsolete.c"},
	{"no sem_getvalue or sem_timedwait", "darwin", "the same file"},
	{"a sem_t is an inherited descriptor", "darwin", "XNU bsd/kern/posix_sem.c"},
	{"/dev/fd has 64 fixed entries", "openbsd netbsd", "OpenBSD etc/MAKEDEV.common; NetBSD etc/MAKEDEV.tmpl"},
	{"sem_init gives EPERM", "openbsd", "lib/librthread/rthread_sem.c"},
	{"sem_init shares nothing", "dragonfly", "lib/libthread_xu/thread/thr_sem.c"},
	{"sem_open counts no opens", "illumos solaris aix", "illumos lib/libc/port/rt/sem.c; the other two are closed, and taken to be alike"},
	{"kern.boot_id is 16 bytes", "freebsd", "sys/kern/kern_mib.c"},
	{"kern.bootsessionuuid is text", "darwin", "XNU bsd/kern/kern_sysctl.c"},
}

// These are given to a rig by name, for one case each.
const (
	oldRelease   = "no futex yet"
	privateFutex = "the futex is private"
)

const rigDir = "templates/testdata/rig"

var (
	futex    = port.Backend{Kind: port.Unnamed, Via: "futex"}
	linkage  = regexp.MustCompile(`(?m)^//go:(cgo_import_dynamic|linkname).*`)
	rawCall  = regexp.MustCompile(`syscall\.(Raw)?Syscall[69]?\(`)
	libcCall = regexp.MustCompile(`(?m)^func syscall6.*`)
)

var rigPackage = port.Package{Dir: rigDir}

// rigCalls has the rig's calls for each kind. The futex has its calls replaced in place.
var rigCalls = map[string]port.Code{
	port.Unnamed: port.Codef("%s.Unnamed{}", rigPackage),
	port.Named:   port.Codef("%s.Named{}", rigPackage),
	port.SysV:    port.Codef("%s.SysV{}", rigPackage),
}

// rigSelection takes the place of the API's inplace_linux.go.
const rigSelection = `const (
	semKind     = %q
	semVia      = %q
	semMaxValue = %s.MaxValue
)

var (
	semUnsupported error
	semSets = %s.Sets{Backend: %s}
	semPoolFutex %s.Futex = %s
	semPOSIX = %s.Route{Named: %s, Unnamed: %s}
	semSysV = %s.Route{Calls: %s}
)
`

const rigProbe = `func main() {
	%s.Main(%s.Build{Kind: %q, Via: %q, Backend: %s, Permits: true, PoolFutex: %s}, nil, os.Args[1:])
}
`

// rig returns the go command's flag for building b as if for goos.
func rig(t *testing.T, goos string, b port.Backend, has ...string) string {
	for _, q := range quirks {
		if slices.Contains(strings.Fields(q.systems), goos) {
			has = append(has, q.name)
		}
	}
	files := asIfFor(t, goos, has)
	files["../testdata/rig/system.go"] = fmt.Sprintf("package rig\n\nconst goos = %q\n\nvar quirks = %#v\n", goos, has)
	files["../testdata/rig/boot/system.go"] = fmt.Sprintf("package boot\n\nvar quirks = %#v\n", has)

	calls, poolFutex := rigCalls[b.Kind], port.Codef("nil")
	if b == futex {
		calls, poolFutex = port.FutexCalls, port.FutexCalls
		files["sys/sysfutex/futex_linux.go"] = futexOverRig(files["sys/sysfutex/futex_"+goos+".go"])
	}
	backend := port.Codef("%s.Backend{Calls: %s}", b.Package(), calls)
	selection := port.Codef(rigSelection, b.Kind, b.Via, b.Package(), port.Template("set"), backend, port.Template("wait"), poolFutex,
		port.Template("external/extposix"), rigCalls[port.Named], rigCalls[port.Unnamed], port.Template("external/extsysv"), rigCalls[port.SysV])
	main := port.Codef(rigProbe, port.Template("program/probe"), port.Template("program"), b.Kind, b.Via, backend, poolFutex)
	files["sema/inplace_linux.go"] = string(source.PartOf(selection).Render("sema", source.InPlace))
	files["rigged/main.go"] = string(source.PartOf(main, "os").Render("main", source.InPlace))
	return overlayOf(t, files)
}

// asIfFor returns all the templates' code, with goos in place of the name of this system.
func asIfFor(t *testing.T, goos string, has []string) map[string]string {
	files := map[string]string{}
	for _, dir := range source.Dirs() {
		pkg, isTemplate := strings.CutPrefix(dir, source.Templates+"/")
		for _, f := range source.In(dir) {
			if isTemplate && f.IsGo() {
				files[pkg+"/"+f.Name] = testenv.Read(t, filepath.Join(testenv.Root(), f.Path()))
			}
		}
	}
	change := func(name, from, to string) {
		if !strings.Contains(files[name], from) {
			t.Fatalf("%s has no %q, so the rig would lack a quirk", name, from)
		}
		files[name] = strings.Replace(files[name], from, to, 1)
	}
	// The kernel is still Linux. It has Darwin's locks on open files, by other numbers.
	change("sys/sysvsem/sysvsem.go", "switch runtime.GOOS {\n\tcase \"linux\", \"android\":", "switch \"linux\" {\n\tcase \"linux\":")
	change("file/lock_unix.go", `"darwin": 90`, `"darwin": 37`)
	change("pool/pool_unix.go", `"darwin": 92`, `"darwin": 36`)
	if slices.Contains(has, "sem_init shares nothing") {
		change("sys/cgo/cunnamed/cunnamed.go", "sem_init((sem_t *)sem, 1,", "sem_init((sem_t *)sem, 0,")
	}
	if slices.Contains(has, "sem_init gives ENOSYS") {
		change("sema/inplace_tables.go", "[]externalRefusal{", fmt.Sprintf(`[]externalRefusal{{"unnamed", "%s/%s", "no sem_init"},`, goos, port.Host().Arch))
	}
	if hasBootID(goos) {
		change("set/boot_linux.go", "package set", "//go:build ignore\n\npackage set")
		change("set/boot_bsd.go", "darwin || freebsd", "linux")
		change("set/boot_bsd.go", `"syscall"`, fmt.Sprintf("syscall %q", source.Module+"/"+rigDir+"/boot"))
	}
	devFD := "/dev/fd"
	if slices.Contains(has, "/dev/fd has 64 fixed entries") {
		devFD = t.TempDir()
		for i := range 64 {
			testenv.Write(t, filepath.Join(devFD, fmt.Sprint(i)), "")
		}
	}
	everywhere := strings.NewReplacer("runtime.GOOS", fmt.Sprintf("(runtime.GOOS[:0] + %q)", goos), "/dev/fd", devFD)
	for name, code := range files {
		files[name] = everywhere.Replace(code)
	}
	return files
}

// isClosedSource reports whether a system's only quirk is one that it is taken to share with illumos.
func isClosedSource(goos string) bool { return goos == "solaris" || goos == "aix" }

func hasBootID(goos string) bool { return goos == "darwin" || goos == "freebsd" }

// futexOverRig sends the calls in a system's futex file to the rig's kernel or C library.
func futexOverRig(code string) string {
	code = linkage.ReplaceAllString(code, "")
	code = libcCall.ReplaceAllString(code, "var syscall6 = rig.Libc")
	code = rawCall.ReplaceAllString(code, "rig.Syscall(")
	return strings.NewReplacer(
		"import (", fmt.Sprintf("import (\n%q", source.Module+"/"+rigDir),
		"syscall.Sysctl(", "rig.Sysctl(",
		"libcSchedYield uintptr", "libcSchedYield uintptr = 1, 2",
		"libcDlsym uintptr", "libcDlsym uintptr = 1",
	).Replace(code)
}

// underRig builds b as if for goos, and requires the probe's report to have the given
// lines. Where they say that it works, it also runs the conformance suite and the rig's own tests.
func underRig(t *testing.T, policy config.Policy, goos string, b port.Backend, has []string, report ...string) {
	if l := policy.Limits; len(l) > 0 {
		testenv.SetSysVLimits(t, fmt.Sprint(l["semmsl"], cmp.Or(l["semmns"], 1<<30), l["semopm"], min(l["semmni"], 32768)))
	}
	overlay := rig(t, goos, b, has...)
	sh := testenv.Shell{T: t, Dir: testenv.Root(), Env: []string{"CGO_ENABLED=1", "CC=" + testenv.Need(t, "gcc"), "SEMACONF_EMULATOR=rig"}}
	testenv.Contains(t, sh.Run("go", "run", overlay, "./templates/internal/rigged", "run", "rig", "1m"), append(report, `emulator "rig"`)...)
	if !slices.Contains(report, `verdict "works"`) {
		return
	}
	goTest := func(args ...string) string {
		return sh.Run(append([]string{"go", "test", "-v", "-count=1", "-vet=off", overlay}, args...)...)
	}
	if goos == "darwin" && b.Kind == port.Named {
		testenv.Contains(t, goTest("-run=^TestSema", "./"+source.Top), "--- PASS: TestSemaGuardsCounter", "--- PASS: TestSemaExternalCounts")
		testenv.Contains(t, goTest("-run=^TestChildInheritsNoSemaphore$", "./"+rigDir), "--- PASS: ")
		return
	}
	if b.Kind == port.Named {
		testenv.Contains(t, goTest("-run=OutlivesASecondOpen$", "./"+rigDir), "--- PASS: TestSet", "--- PASS: TestExternal")
	}
	if isClosedSource(goos) { // The rest would repeat illumos.
		return
	}
	if b == futex && hasBootID(goos) {
		testenv.Contains(t, goTest("./"+rigDir+"/boot"), "--- PASS: TestRestartFreesATakenCount")
	}
	// Externals do not depend on the back end, and only Darwin's have other quirks.
	testenv.Contains(t, goTest("-run=^TestSema", "-skip=^TestSemaExternal", "./"+source.Top), "--- PASS: TestSemaGuardsCounter")
	if b.Kind == port.SysV {
		testenv.Contains(t, goTest("-run=^TestKeyInUse$", "./"+rigDir), "--- PASS: ")
	}
}

func TestRigs(t *testing.T) {
	settings, err := config.LoadSettings("testdata")
	testenv.Must(t, err)
	for _, goos := range []string{"darwin", "openbsd", "netbsd", "dragonfly", "freebsd", "illumos", "solaris", "aix"} {
		p := port.Port{OS: goos, Arch: "amd64"}
		policy := settings.Policy(p)
		for _, b := range p.Backends() {
			verdict := policy.Expect[b].Value
			report := []string{fmt.Sprintf("verdict %q", verdict)}
			switch {
			case b.Kind == port.Named && (goos == "illumos" || isClosedSource(goos)):
				report = []string{`verdict "works"`} // The table has no verdict for all of these.
			case isClosedSource(goos), b.Kind == port.SysV && b != p.Routes(port.SysV)[0]:
				continue
			case b.Kind == port.SysV: // The routes differ only below the rig.
				b.Via = "syscall"
			case b == futex:
				report = append(report, `timed-wait "true"`)
			case b.Kind == port.Named && goos == "darwin":
				report = append(report, `descriptors "1"`, `timed-wait "false"`, `value "false"`)
			case verdict == "works":
				continue // It has no quirk, so it would be Linux's own back end again.
			}
			t.Run(goos+"/"+b.Kind+"-"+b.Via, func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) { underRig(t, policy, goos, b, nil, report...) })
			})
		}
		if goos == "darwin" || goos == "netbsd" {
			t.Run(goos+"/old-release", func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) {
					underRig(t, policy, goos, futex, []string{oldRelease}, `verdict "works"`, `timed-wait "false"`)
				})
			})
		}
		if goos == "darwin" {
			t.Run(goos+"/private-futex", func(t *testing.T) {
				testenv.Isolate(t, func(t *testing.T) {
					underRig(t, policy, goos, futex, []string{privateFutex}, `verdict "broken"`, "the waiter slept on")
				})
			})
		}
	}
}
