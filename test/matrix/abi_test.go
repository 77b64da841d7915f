//go:build matrix && linux

package matrix

import (
	"cmp"
	"encoding/json"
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
	"sync"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// cNames gives C's name for each constant that a system defines.
var cNames = map[string]string{
	"Create": "IPC_CREAT", "Excl": "IPC_EXCL", "NoWait": "IPC_NOWAIT", "Remove": "IPC_RMID", "Stat": "IPC_STAT",
	"GetVal": "GETVAL", "SetVal": "SETVAL", "SetAll": "SETALL", "ipc64": "IPC_64",
	"OwnerOffset": "OWNER_OFFSET", "Size": "sizeof(sem_t)",
	"ipcCallSemop": "SEMOP", "ipcCallSemget": "SEMGET", "ipcCallSemctl": "SEMCTL", "ipcCallSemtimedop": "SEMTIMEDOP",
	"getFolderLock": "F_OFD_GETLK", "setFolderLock": "F_OFD_SETLK",
	"tmpfsMagic": "TMPFS_MAGIC", "opWait": "FUTEX_WAIT", "opWake": "FUTEX_WAKE",
	"sysUmtxOp": "SYS__umtx_op", "umtxOpWake": "UMTX_OP_WAKE", "umtxOpWaitUint": "UMTX_OP_WAIT_UINT", "clockMonotonic": "CLOCK_MONOTONIC",
	"sysFutex": "SYS___futex", "sysSchedYield": "SYS_sched_yield", "osClockAbsolute": "OS_CLOCK_MACH_ABSOLUTE_TIME",
	"osSyncShared": "1", // Zig lacks the header, so this is unchecked.
	"sysSemget":    "SYS_semget", "sysSemop": "SYS_semop", "sysSemctlFreeBSD": "SYS___semctl", "sysSemctlNetBSD": "SYS_____semctl50",
	"semaphoreQueryState": "(SEMAPHORE_ALL_ACCESS & 3 & ~SEMAPHORE_MODIFY_STATE)", "semaphoreModifyState": "SEMAPHORE_MODIFY_STATE",
	"statusAccessDenied": "0xc0000022 /* STATUS_ACCESS_DENIED, whose header clashes with windows.h */", "errTooManyPosts": "ERROR_TOO_MANY_POSTS", "errNoSystemResources": "ERROR_NO_SYSTEM_RESOURCES",
	"errSharingViolation": "ERROR_SHARING_VIOLATION", "errLockViolation": "ERROR_LOCK_VIOLATION", "errDiskFull": "ERROR_DISK_FULL", "errDeletePending": "ERROR_DELETE_PENDING",
	"errInvalidHandle": "ERROR_INVALID_HANDLE", "errInvalidName": "ERROR_INVALID_NAME", "errBadPathName": "ERROR_BAD_PATHNAME", "errNameTooLong": "ERROR_FILENAME_EXCED_RANGE",
	"fileAccessDelete": "DELETE", "fileFlagDeleteOnClose": "FILE_FLAG_DELETE_ON_CLOSE", "fileShareAll": "(FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)",
}

// ownConstant matches those that are semaconf's own choice, with their packages. Any
// constant that is neither here nor in cNames fails the test, so none can go unchecked.
var ownConstant = regexp.MustCompile(`^(\w+\.(sem)?Max(Len|Value)|file\.(format|HeaderSize|deathOffset|checksumOffset|\w+Use|LineSize|Removed|Gone|truncated|LockByte)|` +
	`futex\.(armed|dead|oneNotification|logLength|interrupt|spinLooks)|set\.(poll\w+|ClaimSize|inodeOffset|margin|rounding)|sysv\.maxSpan|` +
	`pool\.(entries|lease|few|notified|nameRange|memorySize|lowestKept|alike|absent|awake|asleep|refused|stranded))$`)

// glibcConstant matches those that describe the inside of glibc's sem_t, which no header shows.
// TestGlibcLayout checks them against the library itself.
var glibcConstant = regexp.MustCompile(`^glibc\.(size|shared|oneSleeper)$`)

// Only numbers and sizes matter, and this way nothing need be imported.
var withoutImports = strings.NewReplacer("syscall.Errno(", "(", "atomic.Uint64", "uint64", "atomic.Uint32", "uint32")

// typeCheck reads one package's files for their struct layouts and their whole-number constants,
// among which it counts what the method semSize returns.
func typeCheck(t *testing.T, p port.Port, files ...string) (*types.Package, map[string]int64) {
	fset := token.NewFileSet()
	var parsed []*ast.File
	for _, content := range files {
		f, err := parser.ParseFile(fset, "", withoutImports.Replace(content), 0)
		testenv.Must(t, err)
		parsed = append(parsed, f)
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{}}
	pkg, _ := (&types.Config{Error: func(error) {}, Sizes: types.SizesFor("gc", p.Arch), Importer: onlyUnsafe{}}).Check("p", fset, parsed, info)
	constants := map[string]int64{}
	for id, object := range info.Defs {
		if c, ok := object.(*types.Const); ok && c.Val().Kind() == constant.Int {
			constants[id.Name], _ = constant.Int64Val(c.Val())
		}
	}
	for _, f := range parsed {
		for _, decl := range f.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Name == "semSize" {
				constants["Size"], _ = constant.Int64Val(info.Types[fn.Body.List[0].(*ast.ReturnStmt).Results[0]].Value)
			}
		}
	}
	return pkg, constants
}

type onlyUnsafe struct{}

func (onlyUnsafe) Import(path string) (*types.Package, error) {
	if path != "unsafe" {
		return nil, fmt.Errorf("%s is not needed", path)
	}
	return types.Unsafe, nil
}

// A sysVSystem is what package sysvsem takes a system to be.
type sysVSystem struct {
	Dialect      map[string]int64
	HasTimedWait bool
}

const nativeProgram = `package main

import (
	"encoding/json"
	"os"
)

var runtime struct{ GOOS string }

func main() {
	systems := map[string]any{}
	for _, runtime.GOOS = range os.Args[1:] {
		systems[runtime.GOOS] = map[string]any{"Dialect": Native(), "HasTimedWait": HasTimedWait()}
	}
	json.NewEncoder(os.Stdout).Encode(systems)
}
`

var (
	nativeOnce    sync.Once
	nativeSystems map[string]sysVSystem
)

// nativeSysV returns each system by its GOOS. Package sysvsem switches on
// runtime.GOOS, so its code is run here with a variable in that constant's place.
func nativeSysV(t *testing.T) map[string]sysVSystem {
	nativeOnce.Do(func() {
		declaration := regexp.MustCompile(`(?ms)^(type Dialect|func Native|func HasTimedWait)\b.*?^}$|^var actsLikeBSD bool$`)
		program := nativeProgram + strings.Join(declaration.FindAllString(template(t, "sysvsem/sysvsem.go"), -1), "\n")
		main := testenv.Write(t, filepath.Join(t.TempDir(), "main.go"), program)
		out := testenv.Shell{T: t}.Run(append([]string{"go", "run", main}, port.KnownOS...)...)
		testenv.Must(t, json.Unmarshal([]byte(out), &nativeSystems))
	})
	if nativeSystems == nil {
		t.Fatal("an earlier test could not run the code of package sysvsem")
	}
	return nativeSystems
}

// packagesFor returns the Go files, by folder, of the packages that any plan could give p without cgo.
func packagesFor(p port.Port) map[string][]string {
	dirs := []string{source.Top}
	for _, b := range p.Backends() {
		dirs = append(dirs, p.Code(b).Dirs()...)
	}
	for _, dir := range source.Dirs() {
		if strings.HasPrefix(dir, source.Templates+"/external") {
			dirs = append(dirs, dir)
		}
	}
	files := map[string][]string{}
	for _, f := range source.Built(p, nil, dirs...) {
		if f.IsGo() {
			files[f.Dir] = append(files[f.Dir], string(f.Body))
		}
	}
	return files
}

// systemFacts returns the system's constants in the port's back ends, and the
// layouts of the structs that they pass, as C expressions.
func systemFacts(t *testing.T, p port.Port) (constants map[string]int64, layouts map[string]int64) {
	constants, layouts = map[string]int64{}, map[string]int64{}
	sizes := types.SizesFor("gc", p.Arch)
	layout := func(pkg *types.Package, goName, cName string, fields ...string) {
		s := pkg.Scope().Lookup(goName).Type().Underlying().(*types.Struct)
		layouts["sizeof(struct "+cName+")"] = sizes.Sizeof(s)
		for i, offset := range sizes.Offsetsof(slices.Collect(s.Fields()))[:len(fields)] {
			layouts[fmt.Sprintf("offsetof(struct %s, %s)", cName, fields[i])] = offset
		}
	}
	for _, files := range packagesFor(p) {
		pkg, found := typeCheck(t, p, files...)
		if pkg.Name() == "sysvsem" {
			maps.Copy(found, nativeSysV(t)[p.OS].Dialect)
			layout(pkg, "Op", "sembuf", "sem_num", "sem_op", "sem_flg")
		}
		for name, value := range found {
			switch full := pkg.Name() + "." + name; {
			case ownConstant.MatchString(full):
			case glibcConstant.MatchString(full):
				constants[full] = value
			default:
				if _, taken := constants[name]; taken {
					t.Fatalf("two packages have a system constant %s, so one would go unchecked", name)
				}
				constants[name] = value
			}
		}
	}
	maps.DeleteFunc(constants, func(name string, _ int64) bool {
		system, perSystem := strings.CutPrefix(name, "sysSemctl")
		return perSystem && !strings.EqualFold(system, p.OS)
	})
	if p.OS == "freebsd" { // _umtx_op tells the kind of time-out by the size of the struct.
		ztypes := filepath.Join(build.Default.GOROOT, "src", "syscall", "ztypes_freebsd_"+p.Arch+".go")
		futex := strings.NewReplacer("package sysfutex", "package syscall", "syscall.Timespec", "Timespec").Replace(template(t, "sysfutex/futex_freebsd.go"))
		pkg, _ := typeCheck(t, p, testenv.Read(t, ztypes), futex)
		layout(pkg, "Timespec", "timespec", "tv_sec", "tv_nsec")
		layout(pkg, "umtxTime", "_umtx_time", "_timeout", "_flags", "_clockid")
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
	"linux":   "#include <linux/fcntl.h>\n#include <linux/sem.h>\n#include <linux/futex.h>\n#include <linux/magic.h>\n#define OWNER_OFFSET offsetof(struct semid64_ds, sem_perm.uid)\n",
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
	if !port.Host().HasGlibcRoute() {
		testenv.Lacks(t, "a 64-bit Linux, which has the direct route")
	}
	sh := testenv.Shell{T: t, Dir: t.TempDir()}
	sh.Run(testenv.Need(t, "gcc"), "-pthread", "-o", "layout", testenv.Write(t, filepath.Join(sh.Dir, "layout.c"), glibcLayoutProgram))
	got := fmt.Sprint(constants["glibc.size"], constants["glibc.shared"], constants["glibc.oneSleeper"])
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
	const bsd = "Create:512 Excl:1024 GetVal:5 NoWait:2048 OwnerOffset:0 Remove:0 SetAll:9 SetVal:8 %sStat:2"
	for target, want := range map[port.Port]string{
		{OS: "openbsd", Arch: "amd64"}:   fmt.Sprintf(bsd, "Size:8 ") + " opWait:1 opWake:2",
		{OS: "dragonfly", Arch: "amd64"}: fmt.Sprintf(bsd, "") + " sysSemctlDragonFly:220 sysSemget:221 sysSemop:222 sysUmtxSleep:469 sysUmtxWakeup:470",
		{OS: "illumos", Arch: "amd64"}:   "Create:512 Excl:1024 GetVal:5 NoWait:2048 OwnerOffset:0 Remove:10 SetAll:9 SetVal:8 Size:48 Stat:12",
		{OS: "aix", Arch: "ppc64"}:       "Create:8192 Excl:1024 GetVal:5 NoWait:2048 OwnerOffset:0 Remove:0 SetAll:9 SetVal:8 Size:4 Stat:102",
	} {
		if constants, _ := systemFacts(t, target); fmt.Sprint(constants) != "map["+want+"]" {
			t.Errorf("%s has\n%v, want\nmap[%s]", target, constants, want)
		}
	}
}
