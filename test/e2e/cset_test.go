//go:build linux && (amd64 || arm64)

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/testenv"
)

const draftSuffix = ".semaconf-new"

var (
	unixKinds = []string{"unnamed", "named", "sysv"}
	kindFlags = map[string]string{"unnamed": "UNNAMED_POSIX", "named": "NAMED_POSIX", "sysv": "SYSV", "win32": "WIN32"}
)

// A cTool runs testdata/cset on one path.
type cTool struct {
	project
	command []string
	path    string
}

func (p project) cTool(t *testing.T, compiler, kind string) cTool {
	t.Helper()
	testenv.Need(t, compiler)
	name, flags, runner := "cset", []string{"-pthread"}, []string{}
	switch compiler {
	case "powerpc-linux-gnu-gcc":
		flags, runner = append(flags, "-static"), []string{testenv.Need(t, "qemu-ppc")}
	case "x86_64-w64-mingw32-gcc":
		name, flags, runner = "cset.exe", []string{"-static"}, []string{"wine"}
	}
	program := buildOnce(t, "cset-"+compiler+"-"+kind, name, func(path string) {
		testenv.Shell{T: t, Dir: testenv.Root()}.Run(append([]string{
			compiler, "-DSEMACONF_NO_CONFIG", "-DUSE_" + kindFlags[kind] + "_SEMAPHORES", "-Itemplates/c",
			"-o", path, "test/e2e/testdata/cset/cset.c", "templates/c/sema_impl.c",
		}, flags...)...)
	})
	return cTool{p, append(runner, program), filepath.Join(p.root, "set")}
}

// withCSets runs an isolated test for each Unix kind. A System V set is split after every two semaphores.
func withCSets(t *testing.T, compiler string, body func(t *testing.T, c cTool, kind string)) {
	t.Parallel()
	for _, kind := range unixKinds {
		t.Run(kind, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				testenv.SetSysVLimits(t, "3 100 100 100")
				body(t, newProject(t).cTool(t, compiler, kind), kind)
			})
		})
	}
}

func (c cTool) words(steps string) []string {
	return append(append(c.command[:len(c.command):len(c.command)], c.path), strings.Fields(steps)...)
}

func (c cTool) do(steps string) string {
	c.T.Helper()
	return strings.TrimSpace(c.Run(c.words(steps)...))
}

// start takes the steps in the background, and returns the first line that they print.
func (c cTool) start(steps string) (job, string) {
	j := startJob(c.T, c.Command(c.words(steps)...))
	testenv.Must(c.T, j.out.SetReadDeadline(time.Now().Add(30*time.Second)))
	line, err := j.lines.ReadString('\n')
	testenv.Must(c.T, err)
	return j, strings.TrimSpace(line)
}

// killAt starts to create a set, and dies on reaching a function of the C library.
func (c cTool) killAt(function string) {
	c.T.Helper()
	library := testenv.CompileC(c.T, "int raise(int);\nint "+function+"(void) { return raise(9); }", "-shared", "-fPIC", "-fno-builtin")
	c.With("LD_PRELOAD="+library).Want(-1, c.words("create=3")...)
}

// wantReport checks "TYPE KIND STATE IN-USE COUNTS" from inspect, and returns the semaphores as cset identifies them.
func (c cTool) wantReport(want string, program ...string) string {
	c.T.Helper()
	var d struct {
		description
		Type       string
		InUse      bool `json:"in_use"`
		Semaphores []struct {
			Count          *int
			Name, Key      string
			Number, Offset int
		}
	}
	if program == nil {
		program = []string{"semaconf"}
	}
	testenv.Must(c.T, json.Unmarshal([]byte(c.Run(append(program, "inspect", "--json", c.path)...)), &d))
	got, identities := fmt.Sprint(d.Type, " ", d.Kind, " ", d.State, " ", d.InUse), []string{}
	for _, s := range d.Semaphores {
		if s.Count != nil {
			got += fmt.Sprint(" ", *s.Count)
		}
		switch {
		case s.Key != "":
			identities = append(identities, fmt.Sprint(s.Key, ":", s.Number))
		case s.Offset != 0:
			identities = append(identities, strconv.Itoa(s.Offset))
		default:
			identities = append(identities, s.Name)
		}
	}
	if got != want {
		c.T.Errorf("inspect says %q (%s), want %q", got, d.Why, want)
	}
	return strings.Join(identities, " ")
}

// wantGone checks the file and its draft. Isolate checks the system's objects.
func (c cTool) wantGone() {
	c.T.Helper()
	if left, _ := filepath.Glob(c.path + "*"); left != nil {
		c.T.Errorf("left behind: %q", left)
	}
}

// refuses checks that semaconf remove fails, says why, and leaves the file as it was.
func (c cTool) refuses(why string) {
	c.T.Helper()
	before := testenv.Read(c.T, c.path)
	if testenv.Contains(c.T, c.semaconf(2, "remove "+c.path).Stderr, why); testenv.Read(c.T, c.path) != before {
		c.T.Error("a refused remove changed the file")
	}
}

// rewrite changes the header's line where it stands, and keeps the header's size.
func (c cTool) rewrite(change func(fields []string)) {
	content := testenv.Read(c.T, c.path)
	line, _, _ := strings.Cut(content, "\n")
	fields, header := strings.Fields(line), make([]byte, 128)
	change(fields)
	copy(header, strings.Join(fields, " ")+"\n")
	testenv.Write(c.T, c.path, string(header)+content[128:])
}

func TestCSetIsInspectedAndRemoved(t *testing.T) { inspectAndRemoveCSets(t, "gcc") }

func inspectAndRemoveCSets(t *testing.T, compiler string) {
	withCSets(t, compiler, func(t *testing.T, c cTool, kind string) {
		for _, program := range []string{"semaconf", hostKit(t)} {
			user, identities := c.start("create=3 post=1 post=2 post=2 identify hold")
			before := testenv.Read(t, c.path)
			if got := c.wantReport("c-set "+kind+" live true 0 1 2", program); got != identities {
				t.Errorf("inspect names %q, and semaconf_identify %q", got, identities)
			}
			user.finish()
			c.wantReport("c-set "+kind+" live false 0 1 2", program)
			shown := strings.Join(strings.Fields(c.Run(program, "inspect", c.path)), " ")
			last, _, _ := strings.Cut(strings.Fields(identities)[2], ":")
			if testenv.Contains(t, shown, "by sema.h", "in use no", last); testenv.Read(t, c.path) != before {
				t.Error("inspect changed the file")
			}

			// A second name shows the flag once the first has gone.
			kept := c
			kept.path = filepath.Join(c.root, "kept")
			testenv.Must(t, os.Link(c.path, kept.path))
			c.Run(program, "remove", c.path)
			c.wantGone()
			testenv.Contains(t, c.Want(1, kept.words("open")...).Stderr, "has been removed")
			kept.wantReport("c-set "+kind+" dead false", program)
			c.Run(program, "remove", kept.path)
		}
	})
}

func TestCSetAndGoRefuseEachOther(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, _ string) {
		c.do("create=1 post=0")
		before := c.atRoot().files()
		for call, err := range map[string]error{
			"Open":             errorOf(sema.Open(c.path)),
			"Create":           errorOf(sema.Create(c.path, sema.Config{})),
			"OpenOrCreate":     errorOf(sema.OpenOrCreate(c.path, sema.Config{})),
			"Remove":           sema.Remove(c.path),
			"OpenPool":         errorOf(sema.OpenPool(c.path)),
			"OpenOrCreatePool": errorOf(sema.OpenOrCreatePool(c.path, sema.PoolConfig{})),
			"Acquire":          errorOf(sema.Acquire(t.Context(), c.path, sema.PoolConfig{})),
			"TryAcquire":       errorOf(sema.TryAcquire(c.path, sema.PoolConfig{})),
			"RemovePool":       sema.RemovePool(c.path),
		} {
			if testenv.Contains(t, fmt.Sprint(err), "semaconf_create", "External", "semaconf inspect"); !errors.Is(err, sema.ErrMismatch) {
				t.Errorf("%s gives %v, want ErrMismatch", call, err)
			}
		}
		c.atRoot().wantFiles(before)
		if got := c.do("open drain=0 remove"); got != "1" {
			t.Errorf("the count is %s, want 1", got)
		}

		set, setErr := sema.Create(c.path, sema.Config{})
		pool, poolErr := sema.OpenOrCreatePool(c.path+".pool", sema.PoolConfig{})
		testenv.Must(t, errors.Join(setErr, poolErr))
		testenv.Must(t, errors.Join(set.Close(), pool.Close()))
		before = c.atRoot().files()
		for _, c.path = range []string{c.path, c.path + ".pool"} {
			for _, step := range []string{"open", "create=1", "remove"} {
				testenv.Contains(t, c.Want(1, c.words(step)...).Stderr, "not a set that semaconf_create made")
			}
		}
		c.atRoot().wantFiles(before)
	})
}

func errorOf[T any](_ T, err error) error { return err }

// openExternal opens a semaphore that cset has identified.
func (c cTool) openExternal(kind, identity string) (*sema.External, error) {
	switch kind {
	case "named":
		return sema.OpenNamed(identity)
	case "sysv":
		var key uint32
		var number int
		_, err := fmt.Sscanf(identity, "0x%x:%d", &key, &number)
		testenv.Must(c.T, err)
		return sema.OpenSysV(key, number)
	}
	offset, offsetErr := strconv.Atoi(identity)
	f, err := os.OpenFile(c.path, os.O_RDWR, 0)
	testenv.Must(c.T, errors.Join(offsetErr, err))
	mem, err := syscall.Mmap(int(f.Fd()), 0, offset+128, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	testenv.Must(c.T, errors.Join(err, f.Close()))
	return sema.OpenUnnamed(mem[offset:])
}

func TestCSetIsReachedThroughExternal(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		peer, line := c.start("create=5 identify " + strings.Repeat("wait=1 post=4 ", 100) + "hold")
		if sets := testenv.SysVSets(t); kind == "sysv" && len(sets) != 3 {
			t.Fatalf("the kernel sets are %v, want three", sets)
		}
		ping, pingErr := c.openExternal(kind, strings.Fields(line)[1])
		pong, pongErr := c.openExternal(kind, strings.Fields(line)[4])
		testenv.Must(t, errors.Join(pingErr, pongErr))
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		for range 100 {
			if took, err := pong.TryWait(); took || err != nil {
				t.Fatalf("the C program answered before it was woken (%v)", err)
			}
			testenv.Must(t, errors.Join(ping.Post(), pong.Wait(ctx)))
		}
		peer.says("holding")
		testenv.Must(t, errors.Join(ping.Close(), pong.Close()))
		c.wantReport("c-set " + kind + " live true 0 0 0 0 0")
		c.do("remove")
	})
}

func TestCSetsDraftIsClearedAway(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		c.killAt("write")
		c.wantReport("c-draft  dead false")
		c.semaconf(0, "remove "+c.path)
		c.wantGone()

		// With System V, the first of these leaves a kernel set that has no stamp.
		for _, function := range []string{map[string]string{"unnamed": "sem_init", "named": "sem_open", "sysv": "semctl"}[kind], "rename"} {
			for _, suffix := range []string{"", draftSuffix} {
				c.killAt(function)
				c.wantReport("c-draft " + kind + " dead false")
				testenv.Contains(t, c.semaconf(0, "inspect "+c.path+suffix).Stdout, c.path+draftSuffix, "was killed")
				c.semaconf(0, "remove "+c.path+suffix)
				c.wantGone()
			}
		}

		c.do("create=3")
		c.killAt("flock")
		testenv.Contains(t, c.semaconf(0, "inspect "+c.path).Stdout, "live", c.path+draftSuffix)
		c.semaconf(0, "remove "+c.path+draftSuffix)
		c.do("open")
		c.killAt("flock")
		c.semaconf(0, "remove "+c.path)
		c.wantGone()
	})
}

func TestCSetsRemoverTakesItsTurn(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		// This creator has made every object, and waits for the end of its input before it publishes them.
		slow := c
		slow.project = c.with(testenv.Preload(t, "#include <unistd.h>\n"+`int fsync(int fd) { char c; return write(1, "paused\n", 7) < 0 ? -1 : read(0, &c, 1); }`))
		creator, _ := slow.start("create=3")
		c.wantReport("c-draft " + kind + " unknown true")
		remover := startJob(t, c.Command("semaconf", "remove", c.path))
		testenv.Must(t, remover.out.SetReadDeadline(time.Now().Add(500*time.Millisecond)))
		if said, err := remover.lines.ReadString('\n'); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("remove did not wait for the creator: %q (%v)", said, err)
		}
		creator.finish()
		remover.says("removed " + c.path)
		c.wantGone()
	})
}

func TestCSetsRemoverSparesWhatIsNotItsOwn(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		c.do("create=3 post=0")
		content, other := testenv.Read(t, c.path), c
		other.path = filepath.Join(c.root, "other")

		testenv.Write(t, other.path, content)
		other.wantReport("c-set " + kind + " dead false")
		testenv.Write(t, other.path+draftSuffix, content)
		c.semaconf(0, "remove "+other.path)
		other.wantGone()

		testenv.Must(t, os.Symlink(c.path, other.path))
		other.refuses("symbolic link")
		for why, plant := range map[string]func(from, to string) error{
			"symbolic link":                        os.Symlink,
			"second name":                          os.Link,
			"not a file that semaconf_create made": func(_, to string) error { return os.WriteFile(to, []byte("notes"), 0o600) },
		} {
			testenv.Must(t, plant(c.path, c.path+draftSuffix))
			c.refuses(why)
			testenv.Must(t, os.Remove(c.path+draftSuffix))
		}

		for _, bad := range []struct {
			field     int
			text, why string
		}{{1, "2", "later format"}, {2, "win32", "nothing here can reach"}, {6, "0", "damaged"}, {7, "0", "damaged"}, {8, "g", "damaged"}} {
			c.rewrite(func(fields []string) { fields[bad.field] = bad.text })
			c.refuses(bad.why)
			testenv.Write(t, c.path, content)
		}
		c.wantReport("c-set " + kind + " live false 1 0 0")
		c.do("remove")
	})
}

// semget makes a kernel set, and sets its stamp.
func semget(t *testing.T, key, size, stamp int) {
	const create = 0o3600 // This is IPC_CREAT and IPC_EXCL, with the mode.
	id, _, errno := syscall.Syscall(syscall.SYS_SEMGET, uintptr(key), uintptr(size), create)
	if errno == 0 {
		const setValue = 16
		_, _, errno = syscall.Syscall6(syscall.SYS_SEMCTL, id, 0, setValue, uintptr(stamp), 0, 0)
	}
	if errno != 0 {
		t.Fatal(errno)
	}
}

func TestCSetsRemoverSparesAnotherKernelSet(t *testing.T) {
	testenv.NeedRoot(t)
	probing(t, func(t *testing.T, p project) {
		c, ipcrm := p.cTool(t, "gcc", "sysv"), testenv.Need(t, "ipcrm")
		for differs, replace := range map[string]func(key, stamp int){
			"size":  func(key, stamp int) { semget(t, key, 3, stamp) },
			"stamp": func(key, stamp int) { semget(t, key, 2, stamp%32767+1) },
			"maker": func(key, stamp int) { semget(t, key, 2, stamp); testenv.Must(t, os.Chown(c.path, 65534, 0)) },
			"past use": func(key, _ int) {
				semget(t, key, 2, 0)
				sem, err := sema.OpenSysV(uint32(key), 1)
				testenv.Must(t, err)
				testenv.Must(t, errors.Join(sem.Post(), sem.Close()))
			},
		} {
			c.do("create=1")
			key := testenv.SysVSets(t)[0].Key
			stamp, err := strconv.ParseInt(strings.Fields(testenv.Read(t, c.path))[9], 16, 0)
			testenv.Must(t, err)
			c.Run(ipcrm, "--all=sem")
			replace(key, int(stamp))
			c.wantReport("c-set sysv dead false")
			if c.semaconf(0, "remove "+c.path); len(testenv.SysVSets(t)) != 1 {
				t.Errorf("remove destroyed a kernel set whose %s differs", differs)
			}
			c.Run(ipcrm, "--all=sem")
		}
	})
}

func TestCSetsRemoverNeedsToBeTheOwnerAndToSeeIt(t *testing.T) {
	testenv.NeedRoot(t)
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		dir := filepath.Join(os.TempDir(), "open")
		c.path = filepath.Join(dir, "set")
		c.Run("install", "-d", "-m", "777", dir)
		defer func() { testenv.Must(t, os.RemoveAll(dir)) }()
		c.Run("install", hostKit(t), c.command[0], dir)
		asOther := []string{testenv.Need(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"}

		user, _ := c.start("share=3 hold")
		testenv.Contains(t, c.Want(2, append(asOther, dir+"/kit", "remove", c.path)...).Stderr, "only that user or root")
		if kind != "unnamed" {
			hidden := c.Want(2, "unshare", "--ipc", "--mount", "sh", "-c", `mount -t tmpfs tmpfs /dev/shm && exec semaconf remove "$0"`, c.path)
			testenv.Contains(t, hidden.Stderr, "cannot be seen from here")
		}
		c.wantReport("c-set " + kind + " live true 0 0 0")
		user.finish()
		c.do("remove")

		for _, remover := range [][]string{append(asOther, dir+"/kit"), {"semaconf"}} {
			c.Run(append(asOther, dir+"/cset", c.path, "create=3")...)
			c.Run(append(remover, "remove", c.path)...)
			c.wantGone()
		}
	})
}

func TestStoredCSetsOpen(t *testing.T) {
	withCSets(t, "gcc", func(t *testing.T, c cTool, kind string) {
		want := map[string]string{
			"unnamed": "128 256 384",
			"named":   "/sc000000004cbfc16f18c1-0 /sc000000004cbfc16f18c1-1 /sc000000004cbfc16f18c1-2",
			"sysv":    "0x50d21250:1 0x50d21250:2 0x50d21251:1",
		}[kind]
		c.path = testenv.Write(t, c.path, stored(t, "8be030c/c-"+kind+".set"))

		// The file is given its new inode number, so as not to be a copy, and the system is given its objects again.
		info, err := os.Stat(c.path)
		testenv.Must(t, err)
		c.rewrite(func(fields []string) { fields[10] = fmt.Sprintf("%x", uint32(info.Sys().(*syscall.Stat_t).Ino)) })
		switch kind {
		case "named":
			for count, name := range strings.Fields(want) {
				sem, err := sema.CreateNamed(name, count, 0o600)
				testenv.Must(t, err)
				testenv.Must(t, sem.Close())
			}
		case "sysv":
			semget(t, 0x50d21250, 3, 0x494e)
			semget(t, 0x50d21251, 2, 0x494e)
			c.do("open post=1 post=2 post=2")
		}

		if got := c.wantReport("c-set " + kind + " live false 0 1 2"); got != want {
			t.Errorf("inspect names %q, want %q", got, want)
		}
		if got := c.do("open identify drain=0 drain=1 drain=2 remove"); got != want+"\n0\n1\n2" {
			t.Errorf("sema_impl.c reads %q, want %q and the counts 0, 1 and 2", got, want)
		}
	})
}
