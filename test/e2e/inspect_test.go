//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

type description struct {
	Kind, State, Why, Mode string
	Semaphores             []struct {
		Count, Waiters *int
		Name, Key      string
		Offset         int
	}
}

func (p project) inspect(program, path string) (d description) {
	p.T.Helper()
	testenv.Must(p.T, json.Unmarshal([]byte(p.Run(program, "inspect", path, "--json")), &d))
	return d
}

// Neither semaconf nor a plain kit has the libc back ends, so they meet those sets as strangers.
func TestInspectAndRemoveAnyBackendsSet(t *testing.T) {
	t.Parallel()
	for backend := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				tool, path := semtool(t, backend), filepath.Join(p.root, "set")
				kit := hostKit(t)
				p = p.withoutGo()
				for _, program := range []string{"semaconf", kit} {
					p.Run(tool, "create", path, "3")
					p.Run(tool, "post", path)
					p.Run(tool, "post", path)
					before := testenv.Read(t, path)
					d := p.inspect(program, path)
					first := d.Semaphores[0]
					if got := fmt.Sprint(d.Kind, " ", d.State, " ", d.Mode, " ", len(d.Semaphores), " ", *first.Count); got != strings.Fields(backend)[0]+" live 0600 3 2" || first.Name+first.Key == "" && first.Offset == 0 {
						t.Errorf("%s inspect says %s: %+v", program, got, d)
					}
					if testenv.Contains(t, p.Run(program, "inspect", path), "live", "COUNT"); testenv.Read(t, path) != before {
						t.Error("inspect changed the file")
					}

					p.Run(tool, "wait", path)
					p.Run(tool, "wait", path)
					waiter := p.Command(tool, "wait", path)
					testenv.Must(t, waiter.Start())
					time.Sleep(100 * time.Millisecond)
					for tries := 0; backend == "unnamed futex" || d.Kind == "sysv"; tries++ {
						if *p.inspect(program, path).Semaphores[0].Waiters == 1 {
							break
						} else if tries == 100 {
							t.Fatal("inspect never saw the waiter")
						}
					}
					o := p.Want(2, program, "remove", "doc.go", path)
					testenv.Contains(t, o.Stdout+o.Stderr, "removed "+path, "doc.go: not a matching semaphore set")
					if waiter.Wait() == nil {
						t.Error("the waiter got a count from a removed set")
					}
					testenv.Contains(t, p.Want(2, program, "inspect", path).Stderr, "no such file")
				}
			})
		})
	}
}

func TestInspectSaysWhyASetIsDead(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		path := filepath.Join(p.root, "set")
		p.Run(semtool(t, "sysv syscall"), "create", path)
		p.Run(testenv.Need(t, "ipcrm"), "--all=sem")
		before := testenv.Read(t, path)
		if d := p.inspect("semaconf", path); d.State != "dead" || !strings.Contains(d.Why, "ipcrm") || d.Semaphores[0].Key == "" || testenv.Read(t, path) != before {
			t.Errorf("got %+v, or the file was changed", d)
		}
		p.semaconf(0, "remove "+path)

		// The command that the error gives is the one that clears both the file and the kernel's set.
		p.Run(semtool(t, "sysv syscall"), "create", path)
		_, mend, _ := strings.Cut(p.Want(1, semtool(t, "unnamed futex"), "remove", path).Stdout, "run: ")
		p.Run("sh", "-c", mend)
		if _, err := os.Stat(path); err == nil {
			t.Error("the file is still there")
		}
	})
}

// holderLines returns the text's table of holders, with single spaces.
func (l limiter) holderLines() string {
	_, table, _ := strings.Cut(l.Run("semaconf", "inspect", l.pool), "\n\n")
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

// awaitCat returns once the shell of a job from hold has become cat.
func (j job) awaitCat() {
	_, err := j.in.WriteString("echoed\n")
	testenv.Must(j.t, err)
	j.says("echoed")
}

// commandPID returns the ID of limit's child.
func (j job) commandPID() int {
	for _, pid := range testenv.OtherProcesses() {
		if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", j.Process.Pid)) {
			return pid
		}
	}
	j.t.Fatal("limit has no child")
	return 0
}

func TestInspectFindsEveryHolder(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		creator := l.hold("-n 6 -w 3")
		creator.says("0 of 0,1,2")
		creator.awaitCat()
		linked, mounted, renamed := l, l, l
		linked.pool, mounted.pool, renamed.pool = l.pool+".link", testenv.Write(t, l.pool+".mount", ""), l.pool+".new"
		testenv.Must(t, errors.Join(os.Link(l.pool, linked.pool), syscall.Mount(l.pool, mounted.pool, "", syscall.MS_BIND, "")))
		byLink := linked.hold("")
		byLink.says("3 of 3")
		byLink.awaitCat()
		byMount := mounted.hold("")
		byMount.says("4 of 4")
		byMount.awaitCat()
		testenv.Must(t, errors.Join(os.Remove(linked.pool), syscall.Unmount(mounted.pool, syscall.MNT_DETACH), os.Rename(l.pool, renamed.pool)))

		pids := []any{creator.commandPID(), byLink.commandPID(), byMount.commandPID()}
		want := fmt.Sprintf("{pool live 6 0 [{0 %[1]d} {1 %[1]d} {2 %[1]d} {3 %[2]d} {4 %[3]d}]}", pids...)
		if got := fmt.Sprint(renamed.inspect()); got != want {
			t.Errorf("the JSON has %s, want %s", got, want)
		}
		want = fmt.Sprintf("PID COMMAND HELD INDEXES\n%d cat 3 0-2\n%d cat 1 3\n%d cat 1 4", pids...)
		if got := renamed.holderLines(); got != want {
			t.Errorf("the text has\n%s\nwant\n%s", got, want)
		}
	})
}

func TestInspectGivesAHolderOneLine(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		holder := startJob(t, l.Command(sharedProgram(t, "./test/e2e/testdata/poolholder"), l.pool, "12000"))
		holder.says("holding")
		want := fmt.Sprintf("PID COMMAND HELD INDEXES\n%d poolholder 6000 0,2,4,6,8,10,12,14 and 5992 more, which --json shows", holder.Process.Pid)
		if got := l.holderLines(); got != want {
			t.Errorf("the text has\n%.200s\nwant\n%s", got, want)
		}
	})
}

func TestInspectNeedsOnlyReadAccess(t *testing.T) {
	testenv.NeedRoot(t)
	limiting(t, func(t *testing.T, l limiter) {
		l.pool = "/dev/shm/pool"
		kit := filepath.Join(filepath.Dir(l.pool), "kit")
		l.Run("install", "-m", "755", hostKit(t), kit)
		defer func() { testenv.Must(t, errors.Join(os.Remove(kit), os.Remove(l.pool))) }()
		l.hold("-n 2 -w 2 -mode 644").says("0 of 0,1")
		l.hold("")
		l.awaitWaiters(1)

		cmd := l.Command(kit, "inspect", "--json", l.pool)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		// The system does not show one user which of another's processes holds a lock.
		if got, want := fmt.Sprint(decodePool(t, string(out))), "{pool live 2 1 [{0 0} {1 0}]}"; got != want {
			t.Errorf("another user sees %s, want %s", got, want)
		}
	})
}

func TestOperatorNamesHoldersWithNoGo(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		// A process has the name that its program was started by, which anyone may choose.
		const name, shown = "a\x1b[2J\nb\u202e", `a\x1b[2J b\u202e`
		program, set := filepath.Join(t.TempDir(), name), filepath.Join(l.root, "set")
		testenv.Must(t, os.Symlink(sharedProgram(t, "./test/e2e/testdata/poolholder"), program))
		l.Run(semtool(t, "unnamed futex"), "create", set)
		holder := startJob(t, l.Command(program, l.pool, "4"))
		holder.says("holding")
		l.project = l.withoutGo()

		if got, want := l.holderLines(), fmt.Sprintf("PID COMMAND HELD INDEXES\n%d %s 2 0,2", holder.Process.Pid, shown); got != want {
			t.Errorf("the text has %q, want %q", got, want)
		}
		paths := []string{l.pool, "missing", set}
		o := l.Want(2, append([]string{"semaconf", "inspect"}, paths...)...)
		testenv.Contains(t, o.Stdout, l.pool+"\n", "0,2\n\npath ", set+"\n", "COUNT")
		testenv.Contains(t, o.Stderr, "missing: no such file")

		var first, second struct {
			Path    string
			Holders []struct{ Command string }
		}
		objects := json.NewDecoder(strings.NewReader(l.Want(2, append([]string{"semaconf", "inspect", "--json"}, paths...)...).Stdout))
		testenv.Must(t, errors.Join(objects.Decode(&first), objects.Decode(&second)))
		if first.Path != l.pool || len(first.Holders) != 2 || first.Holders[0].Command != name || second.Path != set || objects.More() {
			t.Errorf("the JSON has %q and %q, or more", first, second)
		}

		o = l.Want(2, "semaconf", "remove", l.pool, set)
		testenv.Contains(t, o.Stdout+o.Stderr, "removed "+set, "busy", fmt.Sprintf("process %d (%s)", holder.Process.Pid, shown))
		holder.finish()
		l.semaconf(0, "remove "+l.pool)
		testenv.Contains(t, l.semaconf(2, "inspect "+l.pool).Stderr, "no such file")
	})
}
