//go:build matrix && linux

package matrix

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/testenv"
)

// cNames gives C's name for each constant that a system defines.
var cNames = map[string]string{
	"ipcCreate": "IPC_CREAT", "ipcExcl": "IPC_EXCL", "ipcNoWait": "IPC_NOWAIT", "ipcRemove": "IPC_RMID", "ipcStat": "IPC_STAT",
	"semGetVal": "GETVAL", "semSetVal": "SETVAL", "semSetAll": "SETALL", "ipc64": "IPC_64",
	"ipcOwnerOffset": "OWNER_OFFSET", "libcSemSize": "sizeof(sem_t)",
	"ipcCallSemop": "SEMOP", "ipcCallSemget": "SEMGET", "ipcCallSemctl": "SEMCTL", "ipcCallSemtimedop": "SEMTIMEDOP",
	"tmpfsMagic": "TMPFS_MAGIC", "futexOpWait": "FUTEX_WAIT", "futexOpWake": "FUTEX_WAKE",
	"sysUmtxOp": "SYS__umtx_op", "umtxOpWake": "UMTX_OP_WAKE", "umtxOpWaitUint": "UMTX_OP_WAIT_UINT", "clockMonotonic": "CLOCK_MONOTONIC",
	"sysFutex": "SYS___futex", "sysSchedYield": "SYS_sched_yield", "osClockAbsolute": "OS_CLOCK_MACH_ABSOLUTE_TIME",
	"osSyncShared": "1", // Zig lacks the header, so this is unchecked.
	"sysSemget":    "SYS_semget", "sysSemop": "SYS_semop", "sysSemctlFreeBSD": "SYS___semctl", "sysSemctlNetBSD": "SYS_____semctl50",
	"semaphoreQueryState": "(SEMAPHORE_ALL_ACCESS & 3 & ~SEMAPHORE_MODIFY_STATE)", "semaphoreModifyState": "SEMAPHORE_MODIFY_STATE",
	"errTooManyPosts": "ERROR_TOO_MANY_POSTS", "errNoSystemResources": "ERROR_NO_SYSTEM_RESOURCES", "errFileExists": "ERROR_ALREADY_EXISTS",
	"errSharingViolation": "ERROR_SHARING_VIOLATION", "errLockViolation": "ERROR_LOCK_VIOLATION", "errDiskFull": "ERROR_DISK_FULL", "errDeletePending": "ERROR_DELETE_PENDING",
	"errInvalidHandle": "ERROR_INVALID_HANDLE", "errInvalidName": "ERROR_INVALID_NAME", "errBadPathName": "ERROR_BAD_PATHNAME", "errNameTooLong": "ERROR_FILENAME_EXCED_RANGE",
	"fileAccessDelete": "DELETE", "fileFlagDeleteOnClose": "FILE_FLAG_DELETE_ON_CLOSE", "fileShareAll": "(FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)",
}

// ownConstant matches those that are semaconf's own choice. Any constant that
// is neither here nor in cNames fails the test, so none can go unchecked.
var ownConstant = regexp.MustCompile(`^(Max(Len|Value)|backend.*|sem(Format|HeaderSize|RemovedOffset|LineSize|Recheck|Removed|Gone|Truncated|LockByte)|futex(Armed|Dead|OneRing|Interrupt)|spin.*|poll.*|pool.*|sysvMaxSpan)$`)

// glibcConstant matches those that describe the inside of glibc's sem_t, which no header shows.
// TestGlibcLayout checks them against the library itself.
var glibcConstant = regexp.MustCompile(`^glibc(SemSize|Shared|OneSleeper)$`)

// Only numbers and sizes matter, and this way nothing need be imported.
var withoutImports = strings.NewReplacer("syscall.Errno(", "(", "atomic.Uint64", "uint64", "atomic.Uint32", "uint32")

// typeCheck reads files for their constants and struct layouts.
func typeCheck(t *testing.T, p port.Port, files map[string]string) *types.Scope {
	fset := token.NewFileSet()
	var parsed []*ast.File
	for name, content := range files {
		f, err := parser.ParseFile(fset, name, withoutImports.Replace(content), 0)
		testenv.Must(t, err)
		parsed = append(parsed, f)
	}
	pkg, _ := (&types.Config{Error: func(error) {}, IgnoreFuncBodies: true, Sizes: types.SizesFor("gc", p.Arch), Importer: onlyUnsafe{}}).Check("p", fset, parsed, nil)
	return pkg.Scope()
}

type onlyUnsafe struct{}

func (onlyUnsafe) Import(path string) (*types.Package, error) {
	if path != "unsafe" {
		return nil, fmt.Errorf("%s is not needed", path)
	}
	return types.Unsafe, nil
}

// systemFacts returns the system's constants in the port's back ends, and the
// layouts of the structs that they pass, as C expressions.
func systemFacts(t *testing.T, p port.Port) (constants map[string]int64, layouts map[string]int64) {
	constants, layouts = map[string]int64{}, map[string]int64{}
	sizes := types.SizesFor("gc", p.Arch)
	layout := func(scope *types.Scope, goName, cName string, fields ...string) {
		if object := scope.Lookup(goName); object != nil {
			s := object.Type().Underlying().(*types.Struct)
			layouts["sizeof(struct "+cName+")"] = sizes.Sizeof(s)
			for i, offset := range sizes.Offsetsof(slices.Collect(s.Fields()))[:len(fields)] {
				layouts[fmt.Sprintf("offsetof(struct %s, %s)", cName, fields[i])] = offset
			}
		}
	}
	for _, b := range p.Backends() {
		files := map[string]string{}
		for _, f := range scratch.Sources(scratch.SemaDir) {
			if f.IsGo() && !f.IsTest() && f.Matches(p, append(b.Tags(), "sema_permits", "sema_interop")...) {
				files[f.Name] = string(f.Body)
			}
		}
		scope := typeCheck(t, p, files)
		for _, name := range scope.Names() {
			if c, ok := scope.Lookup(name).(*types.Const); ok && c.Val().Kind() == constant.Int && !ownConstant.MatchString(name) {
				constants[name], _ = constant.Int64Val(c.Val())
			}
		}
		layout(scope, "sembuf", "sembuf", "sem_num", "sem_op", "sem_flg")
	}
	maps.DeleteFunc(constants, func(name string, _ int64) bool {
		system, perSystem := strings.CutPrefix(name, "sysSemctl")
		return perSystem && !strings.EqualFold(system, p.OS)
	})
	if p.OS == "freebsd" { // _umtx_op tells the kind of time-out by the size of the struct.
		ztypes := filepath.Join(build.Default.GOROOT, "src", "syscall", "ztypes_freebsd_"+p.Arch+".go")
		futex := testenv.Read(t, filepath.Join(testenv.Root(), scratch.SemaDir, "futex_freebsd.go"))
		futex = strings.NewReplacer("package sema", "package syscall", "syscall.Timespec", "Timespec").Replace(futex)
		scope := typeCheck(t, p, map[string]string{"z.go": testenv.Read(t, ztypes), "futex.go": futex})
		layout(scope, "Timespec", "timespec", "tv_sec", "tv_nsec")
		layout(scope, "umtxTime", "_umtx_time", "_timeout", "_flags", "_clockid")
	}
	return constants, layouts
}

const (
	bsdHeaders = "#include <sys/types.h>\n#include <sys/sem.h>\n#include <semaphore.h>\n#include <time.h>\n"
	statFits   = `_Static_assert(sizeof(struct semid_ds) <= 256, "semid_ds");` + "\n"
)

var headers = map[string]string{
	"darwin":  bsdHeaders + statFits + "#include <os/clock.h>\n#define OWNER_OFFSET offsetof(struct semid_ds, sem_perm.uid)\n",
	"netbsd":  bsdHeaders + statFits + "#include <sys/syscall.h>\n#include <sys/futex.h>\n#define OWNER_OFFSET offsetof(struct semid_ds, sem_perm.uid)\n",
	"freebsd": bsdHeaders + statFits + "#include <sys/syscall.h>\n#include <sys/umtx.h>\n#define OWNER_OFFSET offsetof(struct semid_ds, sem_perm.cuid)\n",
	"linux":   "#include <linux/sem.h>\n#include <linux/futex.h>\n#include <linux/magic.h>\n#define OWNER_OFFSET offsetof(struct semid64_ds, sem_perm.uid)\n",
	"windows": "#include <windows.h>\n",
}

var moreZigTargets = map[string]string{
	"linux/386": "x86-linux-musl", "linux/amd64": "x86_64-linux-musl", "linux/arm": "arm-linux-musleabihf", "linux/arm64": "aarch64-linux-musl",
	"linux/loong64": "loongarch64-linux-musl", "linux/mips": "mips-linux-musleabihf", "linux/mipsle": "mipsel-linux-musleabihf",
	"linux/mips64": "mips64-linux-muslabi64", "linux/mips64le": "mips64el-linux-muslabi64", "linux/ppc64": "powerpc64-linux-musl",
	"linux/ppc64le": "powerpc64le-linux-musl", "linux/riscv64": "riscv64-linux-musl", "linux/s390x": "s390x-linux-musl",
	"windows/386": "x86-windows-gnu", "windows/amd64": "x86_64-windows-gnu", "windows/arm64": "aarch64-windows-gnu",
}

func TestConstantsAgainstRealHeaders(t *testing.T) {
	testenv.Need(t, "zig")
	for _, p := range allPorts(t) {
		target := zigTargets[p] + moreZigTargets[p.String()]
		if target == "" {
			continue
		}
		t.Run(p.String(), func(t *testing.T) {
			t.Parallel()
			constants, facts := systemFacts(t, p)
			if len(constants) < 8 {
				t.Fatalf("found only the constants %v", constants)
			}
			for name, value := range constants {
				if !glibcConstant.MatchString(name) {
					facts[cmp.Or(cNames[name], "no_C_name_for_"+name)] = value
				}
			}
			program := "#include <stddef.h>\n" + headers[p.OS]
			for expr, value := range facts {
				program += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", expr, value)
			}
			dir := t.TempDir()
			testenv.Shell{T: t, Dir: dir}.Run("zig", "cc", "-target", target, "-c", testenv.Write(t, filepath.Join(dir, "abi.c"), program))
		})
	}
}

// The program prints the size of a sem_t, its mark of sharing, and what a sleeper adds to it.
const glibcLayoutProgram = `#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>
static union { sem_t sem; volatile struct { unsigned long long data; int shared; } inside; } u;
static void *sleeper(void *arg) { sem_wait(&u.sem); return arg; }
int main(void) {
	pthread_t thread;
	alarm(60);
	if (sem_init(&u.sem, 1, 0) || pthread_create(&thread, 0, sleeper, 0)) return 1;
	while (!u.inside.data) usleep(1000);
	printf("%zu %d %llu", sizeof(sem_t), u.inside.shared, u.inside.data);
}
`

func TestGlibcLayout(t *testing.T) {
	constants, _ := systemFacts(t, port.Host())
	if constants["glibcSemSize"] == 0 {
		testenv.Lacks(t, "a 64-bit Linux, which has the direct route")
	}
	sh := testenv.Shell{T: t, Dir: t.TempDir()}
	sh.Run(testenv.Need(t, "gcc"), "-pthread", "-o", "layout", testenv.Write(t, filepath.Join(sh.Dir, "layout.c"), glibcLayoutProgram))
	got := fmt.Sprint(constants["glibcSemSize"], constants["glibcShared"], constants["glibcOneSleeper"])
	if want := sh.Run(filepath.Join(sh.Dir, "layout")); got != want {
		t.Errorf("the size, the mark and one sleeper are %s, but glibc has %s", got, want)
	}
}

func TestCallNumbersAgainstXSys(t *testing.T) {
	xsys := strings.TrimSpace(testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix"))
	names := map[string]string{
		"sysSemget": "SYS_SEMGET", "sysSemop": "SYS_SEMOP", "sysUmtxOp": "SYS__UMTX_OP",
		"sysSchedYield": "SYS_SCHED_YIELD", "sysUmtxSleep": "SYS_UMTX_SLEEP", "sysUmtxWakeup": "SYS_UMTX_WAKEUP",
		"sysSemctlFreeBSD": "SYS___SEMCTL", "sysSemctlDragonFly": "SYS___SEMCTL", "sysSemctlNetBSD": "SYS___SEMCTL",
	}
	for _, p := range allPorts(t) {
		constants, _ := systemFacts(t, p)
		for name, got := range constants {
			if strings.HasPrefix(name, "sys") && name != "sysFutex" { // That call is newer than x/sys's table.
				table := testenv.Read(t, filepath.Join(xsys, fmt.Sprintf("zsysnum_%s_%s.go", p.OS, p.Arch)))
				if !regexp.MustCompile(fmt.Sprintf(`\t%s += %d\b`, names[name], got)).MatchString(table) {
					t.Errorf("%s: %s is %d, which x/sys does not give for %s", p, name, got, names[name])
				}
			}
		}
	}
}

// No headers are to be had for these. The values were read from the sources
// that the templates cite, and are written out again to catch a slip in either.
func TestConstantsAgainstSystemSources(t *testing.T) {
	const bsd = "ipcCreate:512 ipcExcl:1024 ipcNoWait:2048 ipcOwnerOffset:0 ipcRemove:0 ipcStat:2 %ssemGetVal:5 semSetAll:9 semSetVal:8"
	for target, want := range map[port.Port]string{
		{OS: "openbsd", Arch: "amd64"}:   "futexOpWait:1 futexOpWake:2 " + fmt.Sprintf(bsd, "libcSemSize:8 "),
		{OS: "dragonfly", Arch: "amd64"}: fmt.Sprintf(bsd, "") + " sysSemctlDragonFly:220 sysSemget:221 sysSemop:222 sysUmtxSleep:469 sysUmtxWakeup:470",
		{OS: "illumos", Arch: "amd64"}:   "ipcCreate:512 ipcExcl:1024 ipcNoWait:2048 ipcOwnerOffset:0 ipcRemove:10 ipcStat:12 libcSemSize:48 semGetVal:5 semSetAll:9 semSetVal:8",
		{OS: "aix", Arch: "ppc64"}:       "ipcCreate:8192 ipcExcl:1024 ipcNoWait:2048 ipcOwnerOffset:0 ipcRemove:0 ipcStat:102 libcSemSize:4 semGetVal:5 semSetAll:9 semSetVal:8",
	} {
		if constants, _ := systemFacts(t, target); fmt.Sprint(constants) != "map["+want+"]" {
			t.Errorf("%s has\n%v, want\nmap[%s]", target, constants, want)
		}
	}
}
