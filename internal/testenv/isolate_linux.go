package testenv

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const isolatedEnv = "SEMACONF_TEST_ISOLATED"

// Isolate runs body in a new process with its own System V IPC, mounts,
// process IDs, /dev/shm and TMPDIR. It may change limits and mounts freely.
// The test fails if it leaves a semaphore, a file or a process behind.
func Isolate(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(isolatedEnv) == t.Name() {
		enter(t)
		body(t)
		return
	}
	t.Parallel()
	var pattern []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run="+strings.Join(pattern, "/"), "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	temp, err := os.MkdirTemp("", "rig-")
	Must(t, errors.Join(err, os.Chmod(temp, 0o777|os.ModeSticky)))
	defer func() { _ = os.RemoveAll(temp) }()
	cmd.Env = append(os.Environ(), isolatedEnv+"="+t.Name(), "TMPDIR="+temp)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWIPC | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	out, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		Lacks(t, fmt.Sprintf("the right to make namespaces (%v)", err))
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", out)
	case !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("the isolated test did not run:\n%s", out)
	case testing.Verbose():
		t.Logf("%s", out)
	}
}

func enter(t *testing.T) {
	// Only the first process of a namespace has this ID, so what follows
	// cannot reach the machine's own mounts.
	if os.Getpid() != 1 {
		t.Fatal("not in a namespace of its own")
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		Lacks(t, fmt.Sprintf("the right to mount in a namespace (%v)", err))
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		Lacks(t, fmt.Sprintf("the right to mount /proc in a namespace (%v)", err))
	}
	Mount(t, "/dev/shm", 0, "mode=1777")
	temp := os.TempDir()
	t.Cleanup(func() {
		left := Leftovers(t, "/dev/shm", temp)
		for deadline := time.Now().Add(10 * time.Second); len(left) > 0 && !t.Failed() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond) // A killed process takes a moment to go.
			left = Leftovers(t, "/dev/shm", temp)
		}
		if len(left) > 0 {
			t.Errorf("left behind:\n%s", strings.Join(left, "\n"))
		}
	})
}

func mustBeIsolated(t testing.TB) {
	t.Helper()
	if os.Getpid() != 1 {
		t.Fatal("only for use inside Isolate")
	}
}

// Mount puts a new tmpfs on dir until the test ends.
func Mount(t testing.TB, dir string, flags uintptr, options string) {
	t.Helper()
	mustBeIsolated(t)
	Must(t, syscall.Mount("tmpfs", dir, "tmpfs", flags, options))
	t.Cleanup(func() { Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

// Cover shows other content at the path of a file until the test ends.
func Cover(t testing.TB, path, content string) {
	t.Helper()
	mustBeIsolated(t)
	Must(t, syscall.Mount(Write(t, filepath.Join(t.TempDir(), "cover"), content), path, "", syscall.MS_BIND, ""))
	t.Cleanup(func() { Must(t, syscall.Unmount(path, syscall.MNT_DETACH)) })
}

// HideShm leaves no /dev/shm at all until the test ends.
func HideShm(t testing.TB) {
	t.Helper()
	null, err := os.Open("/dev/null")
	Must(t, err)
	defer func() { _ = null.Close() }()
	Mount(t, "/dev", 0, "")
	Must(t, syscall.Mount(fmt.Sprintf("/proc/self/fd/%d", null.Fd()), Write(t, "/dev/null", ""), "", syscall.MS_BIND, ""))
}

// Fill uses up the file system that holds dir.
func Fill(t testing.TB, dir string) (undo func()) {
	t.Helper()
	mustBeIsolated(t)
	filler := filepath.Join(dir, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling %s: got error %v, want ENOSPC", dir, err)
	}
	return func() { Must(t, os.Remove(filler)) }
}

// SetSysVLimits sets "SEMMSL SEMMNS SEMOPM SEMMNI".
func SetSysVLimits(t testing.TB, limits string) {
	t.Helper()
	mustBeIsolated(t)
	if err := os.WriteFile("/proc/sys/kernel/sem", []byte(limits), 0); errors.Is(err, os.ErrPermission) {
		Lacks(t, "the right to set kernel.sem in a namespace")
	} else {
		Must(t, err)
	}
}

// A SysVSet is a row of /proc/sysvipc/sem.
type SysVSet struct{ Key, ID, Len int }

// SysVSets lists the kernel's semaphore sets.
func SysVSets(t testing.TB) (sets []SysVSet) {
	t.Helper()
	for line := range strings.Lines(Read(t, "/proc/sysvipc/sem")) {
		var s SysVSet
		if _, err := fmt.Sscan(line, &s.Key, &s.ID, new(string), &s.Len); err == nil {
			sets = append(sets, s)
		}
	}
	return sets
}

// Leftovers lists System V sets, other live processes, and files in dirs.
func Leftovers(t testing.TB, dirs ...string) (left []string) {
	t.Helper()
	for _, s := range SysVSets(t) {
		left = append(left, fmt.Sprintf("System V set %+v", s))
	}
	for _, dir := range dirs {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		left = append(left, files...)
	}
	for _, pid := range OtherProcesses() {
		// A process that has ended has no command line. The go command may leave
		// a helper of its own, for telemetry.
		if cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(cmdline) > 0 && !strings.Contains(string(cmdline), "** telemetry **") {
			left = append(left, fmt.Sprintf("process %q", cmdline))
		}
	}
	return left
}

// OtherProcesses lists the processes that an isolated test has started, directly or not.
// Outside Isolate it lists none.
func OtherProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != 1 && os.Getpid() == 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
