//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/doctor"
	"github.com/semaconf/semaconf/internal/testenv"
)

func (p project) doctor(args string) (r doctor.Report) {
	p.T.Helper()
	o := p.Try(strings.Fields("semaconf doctor --json " + args)...)
	testenv.Must(p.T, json.Unmarshal([]byte(o.Stdout), &r))
	if r.Need > 0 && (o.Status == 0) != r.Fits {
		p.T.Errorf("exit status %d, but fits is %t", o.Status, r.Fits)
	}
	return r
}

// creates reports whether Create makes a set of n, and removes it if so.
func (p project) creates(tool, dir string, n int) bool {
	path := filepath.Join(dir, "trial")
	if o := p.Try(tool, "create", path, strconv.Itoa(n)); o.Status != 0 {
		testenv.Contains(p.T, o.Stdout, "exhausted: true")
		return false
	}
	p.Run(tool, "remove", path)
	return true
}

func TestDoctorUnderOpenBSDLimits(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p, tool := newProject(t), semtool(t, "sysv syscall")
		testenv.SetSysVLimits(t, "60 60 100 10")
		testenv.Contains(t, p.semaconf(0, "doctor --need 40 --kind sysv").Stdout, "40 sysv semaphores fits")
		testenv.Contains(t, p.semaconf(1, "doctor --need 174 --kind System_V").Stdout, "does not fit", `sysctl -w kernel.sem="60 177 100 10"`)
		testenv.Contains(t, p.semaconf(0, "doctor").Stdout, "sysv: headroom for 59 semaphores")
		testenv.Contains(t, testenv.Read(t, "/proc/sys/kernel/sem"), "60\t60\t100\t10")

		// With no --kind it answers for the back end that is planned.
		p.semaconf(0, "doctor --need 174")
		p.semaconf(0, "generate --no-probe --prefer sysv --target host")
		p.semaconf(1, "doctor --need 174")

		testenv.SetSysVLimits(t, "32000 1024000000 500 32000")
		maxLen := p.doctor("").Headroom
		testenv.Contains(t, p.Run(tool, "create", filepath.Join(p.root, "set"), strconv.Itoa(maxLen)), fmt.Sprintln(" ", maxLen)[1:])
		if sets := p.doctor("--need " + strconv.Itoa(maxLen)).Limits[0]; sets.Needed != 2*sets.Used {
			t.Errorf("Create used %d sets, and doctor expects %d more", sets.Used, sets.Needed-sets.Used)
		}
		p.Run(tool, "remove", filepath.Join(p.root, "set"))
	})
}

func TestDoctorCountsStrandedSets(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p, tool := newProject(t), semtool(t, "sysv syscall")
		testenv.SetSysVLimits(t, "60 600 100 3")
		for _, name := range []string{"a", "b", "used"} {
			if said := p.semaconf(0, "doctor --kind sysv --need 1").Stdout; strings.Contains(said, "ipcs") {
				t.Errorf("with room to spare, doctor says:\n%s", said)
			}
			p.Run(tool, "create", name)
		}
		p.Run(tool, "post", "used")
		p.Run("rm", "a", "b")
		testenv.Contains(t, fmt.Sprint(p.doctor("--kind sysv --need 1").Warnings), "2 of the 3 sets", "`ipcs -s -t`", "semaconf remove")
		testenv.Contains(t, p.semaconf(1, "doctor --kind sysv --need 1").Stdout, "sysctl -w", "`ipcs -s -t`")
		p.Run(testenv.Need(t, "ipcrm"), "--all=sem")
	})
}

func TestDoctorOnSharedMemory(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ backend, mount string }{
		{"unnamed futex", "size=40k"}, {"named libc", "size=40k"}, {"named libc", "nr_inodes=12"},
	} {
		t.Run(c.backend+" "+c.mount, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				testenv.Need(t, "mount") // The command that doctor prints uses it.
				p, tool, kind := newProject(t), semtool(t, c.backend), strings.Fields(c.backend)[0]
				dir := map[string]string{"unnamed": "/dev/shm", "named": p.root}[kind]
				testenv.Mount(t, "/dev/shm", 0, c.mount)
				testenv.Write(t, "/dev/shm/other", "in use")
				n := p.doctor("--kind " + kind).Headroom
				if !p.creates(tool, dir, n) || p.creates(tool, dir, n+1) {
					t.Errorf("the headroom is not the %d that doctor says", n)
				}
				p.Run("sh", "-c", p.doctor(fmt.Sprint("--kind ", kind, " --need ", 3*n)).Commands[0])
				if !p.creates(tool, dir, 3*n) {
					t.Error("Create fails even after doctor's command")
				}
			})
		})
	}
}

func TestDoctorWhereSemgetIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for action, says := range map[string]string{"SECCOMP_RET_ERRNO | ENOSYS": "ENOSYS", "SECCOMP_RET_KILL_PROCESS": "SIGSYS", "SECCOMP_RET_TRAP": "SIGSYS"} {
		jail := testenv.Seccomp(t, action, "semget")
		testenv.Contains(t, p.Want(1, jail, "semaconf", "doctor", "--need", "1", "--kind", "sysv").Stdout, "does not fit", "semget (it gives "+says)
		p.Run(jail, "semaconf", "doctor", "--need", "1")
	}
}

func TestDoctorTriesAWakeUp(t *testing.T) {
	t.Parallel()
	p, kit := newProject(t), hostKit(t)
	if r := p.withoutGo().doctor("--need 1 --dir " + p.root); !r.Fits || strings.Contains(fmt.Sprint(r.Warnings), p.root) {
		t.Errorf("on Linux itself, doctor says %+v", r)
	}
	deaf := p.withoutGo().Try(testenv.LoseWakeUps(t), testenv.Need(t, "semaconf"), "doctor", "--need", "1", "--dir", "/tmp")
	testenv.Contains(t, deaf.Stdout, "does not fit", "a working futex in /tmp", "prefer:")
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		out := p.Try(testenv.Need(t, "runsc"), "--rootless", "--network=none", "--platform=ptrace", "do", kit, "doctor", "--need", "1", "--dir", dir).Stdout
		if !strings.Contains(out, "semaphore fits") || strings.Contains(out, "could not be tried") {
			t.Errorf("in gVisor's %s, doctor says:\n%s", dir, out)
		}
	}
}
