//go:build linux && compat

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

// poolPatience bounds each wait. It is far above the second that a release's waiter may need to notice a change.
const poolPatience = 30 * time.Second

// A poolUser is a running testdata/pooltool.
type poolUser struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.Writer
	out     *os.File
	replies *bufio.Reader
}

func startPoolUser(t *testing.T, tool, path string) *poolUser {
	cmd := exec.Command(tool, path)
	in, err := cmd.StdinPipe()
	out, theirs, pipeErr := os.Pipe()
	cmd.Stdout, cmd.Stderr = theirs, theirs
	testenv.Must(t, errors.Join(err, pipeErr, cmd.Start(), theirs.Close()))
	u := &poolUser{t, cmd, in, out, bufio.NewReader(out)}
	t.Cleanup(u.kill)
	return u
}

func (u *poolUser) kill() {
	_, _, _ = u.cmd.Process.Kill(), u.cmd.Wait(), u.out.Close() // They fail if it was killed before.
}

func (u *poolUser) send(command string) {
	_, err := fmt.Fprintln(u.in, command)
	testenv.Must(u.t, err)
}

func (u *poolUser) reply() string {
	u.t.Helper()
	testenv.Must(u.t, u.out.SetReadDeadline(time.Now().Add(poolPatience)))
	line, err := u.replies.ReadString('\n')
	if err != nil {
		u.t.Fatalf("the %s build gave no answer: %v", filepath.Base(u.cmd.Path), err)
	}
	return strings.TrimSpace(line)
}

func (u *poolUser) want(want string) {
	u.t.Helper()
	if got := u.reply(); got != want {
		u.t.Fatalf("the %s build says %q, want %q", filepath.Base(u.cmd.Path), got, want)
	}
}

func (u *poolUser) do(command, want string) {
	u.t.Helper()
	u.send(command)
	u.want(want)
}

// awaitWaiters returns once u sees n processes in the queue.
func (u *poolUser) awaitWaiters(n int) {
	u.t.Helper()
	for deadline := time.Now().Add(poolPatience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if u.send("status"); strings.HasSuffix(u.reply(), fmt.Sprint("waiting ", n)) {
			return
		}
	}
	u.t.Fatalf("the %s build never saw %d waiters", filepath.Base(u.cmd.Path), n)
}

// A sharedPool is made by one build, and used by that and another.
type sharedPool struct {
	t                  *testing.T
	path, maker, other string
}

func (s sharedPool) open(tool string, size int) *poolUser {
	s.t.Helper()
	u := startPoolUser(s.t, tool, s.path)
	u.do(fmt.Sprint("open ", size), "ok")
	return u
}

func (s sharedPool) keepsTheLimit() {
	maker, other := s.open(s.maker, 2), s.open(s.other, 5)
	maker.do("try", "holds 0")
	other.do("try", "holds 1")
	for _, u := range []*poolUser{maker, other} {
		u.do("try", "busy")
		u.do("status", "size 2 held 2 waiting 0")
	}
	other.do("resize 1", "ok")
	maker.do("release", "ok")
	maker.do("try", "busy")
	other.do("release", "ok")
	maker.do("resize 2", "ok")

	users := []*poolUser{maker, other, s.open(s.maker, 2), s.open(s.other, 2)}
	for _, u := range users {
		u.send("churn 10")
	}
	for _, u := range users {
		u.want("ok")
	}
	other.do("remove", "ok")
}

func (s sharedPool) keepsTheOrder() {
	holder := s.open(s.maker, 1)
	holder.do("acquire", "holds 0")
	var queue []*poolUser
	for i, tool := range []string{s.other, s.maker, s.other, s.other, s.maker} {
		queue = append(queue, s.open(tool, 1))
		queue[i].send("acquire")
		holder.awaitWaiters(i + 1)
	}
	for _, next := range queue {
		holder.do("release", "ok")
		holder.do("try", "busy")
		next.want("holds 0") // No answer comes if a later waiter took the permit.
		holder = next
	}
	holder.do("release", "ok")
	queue[0].do("remove", "ok")
}

func (s sharedPool) outlivesAHolder() {
	holder, waiter := s.open(s.maker, 1), s.open(s.other, 1)
	holder.do("acquire", "holds 0")
	waiter.send("acquire")
	holder.awaitWaiters(1)
	holder.kill()
	waiter.want("holds 0")
	waiter.do("release", "ok")
	waiter.do("remove", "ok")
}

func (s sharedPool) isRemovedUnderAWaiter() {
	maker, other := s.open(s.maker, 1), s.open(s.other, 1)
	maker.do("acquire", "holds 0")
	other.do("remove", "busy")
	maker.do("release", "ok")
	maker.do("resize 0", "ok")
	maker.send("acquire")
	other.awaitWaiters(1)
	other.do("remove", "ok")
	maker.want("removed")
	maker.do("try", "removed")
}

// keepsAHeavyWaitersPlace needs the other build to have weights.
func (s sharedPool) keepsAHeavyWaitersPlace() {
	holder, heavy, light := s.open(s.maker, 3), s.open(s.other, 3), s.open(s.maker, 3)
	holder.do("acquire", "holds 0")
	heavy.send("weigh 3")
	holder.awaitWaiters(1)
	light.do("try", "busy")
	light.send("acquire")
	holder.awaitWaiters(2)
	holder.do("release", "ok")
	heavy.want("holds [0 1 2]")
	holder.do("status", "size 3 held 3 waiting 1")
	heavy.do("release", "ok")
	if got := light.reply(); !strings.HasPrefix(got, "holds ") {
		s.t.Fatalf("the waiter behind the heavy one says %q", got)
	}
	light.do("release", "ok")
	heavy.do("remove", "ok")
}

// The other build removes the pool at the end of each scene, and nothing may be left. Isolate looks for system objects.
func TestReleaseSharesALivePool(t *testing.T) {
	for backend, flags := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			forEach(t, releasesWithPools(t), func(t *testing.T, r release) {
				old, now := r.in(newProject(t)).buildPooltool(flags, "old"), newProject(t).buildPooltool(flags, "new")
				sharedPool{t, filepath.Join(t.TempDir(), "pool"), old, now}.keepsAHeavyWaitersPlace()
				for _, pair := range [][2]string{{old, now}, {now, old}} {
					for _, scene := range []func(sharedPool){
						sharedPool.keepsTheLimit, sharedPool.keepsTheOrder, sharedPool.outlivesAHolder, sharedPool.isRemovedUnderAWaiter,
					} {
						dir := t.TempDir()
						s := sharedPool{t, filepath.Join(dir, "pool"), pair[0], pair[1]}
						scene(s)
						if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
							t.Fatalf("the %s build's removal left %v (%v)", filepath.Base(s.other), left, err)
						}
					}
				}
			})
		})
	}
}

// A release keeps a hidden set beside each pool, made with its own back end.
func TestReleaseBellsAreRemoved(t *testing.T) {
	for backend, flags := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			forEach(t, releasesWithPools(t), func(t *testing.T, r release) {
				p, dir := newProject(t), t.TempDir()
				s := sharedPool{t: t, path: filepath.Join(dir, "pool")}
				s.open(r.in(newProject(t)).buildPooltool(flags, "old"), 1).kill()
				if bells, _ := filepath.Glob(filepath.Join(dir, ".sema-*.bells")); len(bells) != 1 {
					t.Fatalf("the release made the bells %q, want one set", bells)
				}
				p.semaconf(0, "remove "+s.path)
				if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
					t.Errorf("semaconf remove left %v (%v)", left, err)
				}
			})
		})
	}
}

// A program has no code for another back end's bells, so it must say which file is left.
func TestReleaseBellsOfAnotherBackendAreNamed(t *testing.T) {
	forEach(t, releasesWithPools(t), func(t *testing.T, r release) {
		p := newProject(t)
		s := sharedPool{t: t, path: filepath.Join(t.TempDir(), "pool")}
		s.open(r.in(newProject(t)).buildPooltool("--require sysv", "old"), 1).kill()
		bells, _ := filepath.Glob(filepath.Join(filepath.Dir(s.path), ".sema-*.bells"))
		remover := s.open(p.buildPooltool("", "new"), 1)
		remover.send("remove")
		testenv.Contains(t, remover.reply(), append(bells, "the pool is gone")...)
		p.semaconf(0, "remove "+strings.Join(bells, " "))
	})
}

func releasesWithPools(t *testing.T) []release {
	all := slices.DeleteFunc(releases(t), func(r release) bool { return !r.hasPools(t) })
	if len(all) == 0 {
		t.Fatal("no release has pools")
	}
	return all
}

func (p project) buildPooltool(flags, name string) string {
	p.semaconf(0, "generate --no-probe --permits --target linux "+flags)
	p.write("../main.go", testenv.Read(p.T, "testdata/pooltool/main.go"))
	p.Run("go", "build", "-o", filepath.Join(p.root, name), "..")
	return filepath.Join(p.root, name)
}
