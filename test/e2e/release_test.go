//go:build linux && compat

package e2e

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/semaconf/semaconf/internal/testenv"
)

// released returns p with the release's semaconf, which "make compat" builds.
func (p project) released() project {
	if p.command = os.Getenv("SEMACONF_RELEASE"); p.command == "" {
		testenv.Lacks(p.T, `the release's semaconf; run "make compat"`)
	}
	return p
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	kitCommand    = regexp.MustCompile(`(?m)^  KIT ([a-z]+)`)
	listedFlag    = regexp.MustCompile(`(?m)^ +((?:-\w, )?--?[a-z][a-z-]*)( \w)?`)
)

// wantFlags checks that each flag in the help text old is in now, and still does or does not take a value.
func wantFlags(t *testing.T, what, old, now string) (found int) {
	takesValue := map[string]bool{}
	for _, m := range listedFlag.FindAllStringSubmatch(now, -1) {
		takesValue[m[1]] = m[2] != ""
	}
	for _, m := range listedFlag.FindAllStringSubmatch(old, -1) {
		if takes, ok := takesValue[m[1]]; !ok || takes != (m[2] != "") {
			t.Errorf("%s has lost or changed the flag %s", what, m[1])
		}
		found++
	}
	return found
}

func TestReleaseFlags(t *testing.T) {
	t.Parallel()
	p, found := newProject(t), 0
	old := p.released()
	for _, m := range listedCommand.FindAllStringSubmatch(old.semaconf(0, "--help").Stdout, -1) {
		found += wantFlags(t, m[1], old.semaconf(0, m[1]+" --help").Stdout, p.semaconf(0, m[1]+" --help").Stdout)
	}
	old.semaconf(0, "kit --target host -o old")
	p.semaconf(0, "kit --target host -o new")
	commands := []string{"probe"} // It is the default, so the list may leave out its name.
	for _, m := range kitCommand.FindAllStringSubmatch(old.Run("./old", "--help"), -1) {
		commands = append(commands, m[1])
	}
	for _, command := range commands {
		found += wantFlags(t, "a kit's "+command, old.Run("./old", command, "--help"), p.Run("./new", command, "--help"))
	}
	if found < 55 {
		t.Errorf("found only %d of the release's flags", found)
	}
}

// plan returns the fields of the table that say what is chosen, and on what evidence.
func (p project) plan() any {
	var table struct {
		Platforms []struct {
			Target, Kind, Via, Evidence string
			Cgo                         bool
			Costs, Limits               map[string]any
		}
	}
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "table --format json").Stdout), &table))
	if len(table.Platforms) == 0 {
		p.T.Fatal("the table is empty")
	}
	return table
}

var revision = regexp.MustCompile(`(?m)^revision \d+`)

func TestReleaseLockGivesTheSamePlan(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ flags, settings string }{
		{"--tests", ""},
		{"--via libc --prefer unnamed", ""},
		{"--prefer unnamed,named", "platforms: {darwin: {expect: {unnamed: works}}, linux: {expect: {unnamed: broken}}}"},
		{"--target linux,darwin --require sysv", "platforms: {linux/arm: {via: libc}}"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				p := newProject(t)
				old := p.released()
				p.write("platforms.yaml", c.settings)
				p.write("../bsd.json", testenv.ResultFile("freebsd/amd64", "broken", "native"))
				old.semaconf(0, "generate "+c.flags)
				old.semaconf(0, "import ../bsd.json")
				want, lock := old.plan(), p.read("semaconf.lock")

				p.write("doc.go", "//go:generate semaconf generate "+c.flags+"\npackage sema\n")
				before := p.plan()
				p.atRoot().Run("go", "generate", "./...")
				if diff := cmp.Diff(want, before) + cmp.Diff(want, p.plan()); diff != "" {
					t.Errorf("the plan has changed (-release +now):\n%s", diff)
				}
				for line := range strings.Lines(lock) {
					if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "format ") && !strings.HasPrefix(line, "revision ") {
						testenv.Contains(t, p.read("semaconf.lock"), line)
					}
				}
				if revision.FindString(p.read("semaconf.lock")) == revision.FindString(lock) {
					old.semaconf(0, "check --target host") // Output that differs must have a higher revision.
				} else {
					testenv.Contains(t, old.semaconf(2, "generate").Stderr, "upgrade semaconf")
				}
				p.semaconf(0, "check --target host") // It fails if one of the release's files is left.
			})
		})
	}
}

// One "go generate" gives just what it would have given in an empty folder.
func TestReleaseOutputIsUpgraded(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		for _, flags := range []string{
			"", "--target js", "--target linux/amd64", "--tests --via libc --prefer unnamed", "--tests --prefer named", "--prefer sysv",
			"--tests --permits", "--permits --target linux/amd64", "--permits --target js", "--tests --permits --interop", "--interop=libc",
		} {
			upgraded, fresh := newProject(t), newProject(t)
			upgraded.released().semaconf(0, quickly+" "+flags)
			want := upgraded.released().plan()
			for _, p := range []project{upgraded, fresh} {
				p.write("doc.go", "//go:generate semaconf "+quickly+" "+flags+"\npackage sema\n")
				p.atRoot().Run("go", "generate", "./...")
			}
			upgraded.wantFiles(fresh.files())
			if diff := cmp.Diff(want, upgraded.plan()); diff != "" {
				t.Errorf("with %q, the plan has changed (-release +now):\n%s", flags, diff)
			}
		}
	})
}

func TestReleaseOutputOfEveryRevisionIsUpgraded(t *testing.T) {
	t.Parallel()
	for _, commit := range []string{"6198255", "9ea4731", "3b91185", "c8ee1b1"} {
		upgraded, fresh := newProject(t), newProject(t)
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("sh", "-ec", `git archive "$0:generated" | tar -x -C "$1" --exclude example_test.go`, commit, upgraded.Dir)
		fresh.write("semaconf.lock", upgraded.read("semaconf.lock"))
		for _, p := range []project{upgraded, fresh} {
			p.write("doc.go", "//go:generate semaconf "+quickly+" --target linux\npackage sema\n")
			p.atRoot().Run("go", "generate", "./...")
		}
		upgraded.wantFiles(fresh.files())
	}
}

func TestReleaseKitResultIsImported(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p, old := newProject(t), newProject(t).released()
		old.semaconf(0, "kit --target host -o ../kit")
		result := testenv.Write(t, filepath.Join(p.root, "result.json"), old.Run("../kit"))
		old.semaconf(0, "import "+result)
		p.semaconf(0, "import "+result)
		p.wantRow(host, "unnamed futex probed")
		wantLines(t, old.read("semaconf.lock"), p.read("semaconf.lock"), host)
		if diff := cmp.Diff(old.plan(), p.plan()); diff != "" {
			t.Errorf("the plan differs (-release +now):\n%s", diff)
		}
	})
}

func TestReleaseSharesALiveSet(t *testing.T) {
	t.Parallel()
	for backend, flags := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				p := newProject(t).released()
				p.semaconf(0, "generate --no-probe --target linux "+flags)
				old, now := p.buildSemtool(filepath.Join(p.root, "old")), semtool(t, backend)
				wake(t, old, now)
				wake(t, now, old)

				path := filepath.Join(p.root, "set")
				p.Run(old, "create", path, "40")
				crowd := p.Command("timeout", "30", now, "crowd", path)
				testenv.Must(t, crowd.Start())
				time.Sleep(500 * time.Millisecond)
				p.Run(old, "post", path)
				testenv.Must(t, crowd.Wait())
				p.Run(now, "remove", path)

				p.Run(old, "create", path)
				testenv.Write(t, path+".total", "\x00\x00\x00\x00")
				var counters []*exec.Cmd
				for _, tool := range []string{old, now, old, now} {
					counters = append(counters, p.Command(tool, "count", path, "5000"))
					testenv.Must(t, counters[len(counters)-1].Start())
				}
				p.Run(now, "post", path)
				for _, counter := range counters {
					testenv.Must(t, counter.Wait())
				}
				if total := binary.NativeEndian.Uint32([]byte(testenv.Read(t, path+".total"))); total != 20000 {
					t.Errorf("the two builds counted to %d, want 20000", total)
				}
				p.Run(now, "remove", path)
			})
		})
	}
}

// poolPatience bounds each wait. It is far above what a busy machine needs.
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

func (s sharedPool) keepsTheLimitAfterADeletion() {
	holder := s.open(s.maker, 1)
	holder.do("try", "holds 0")
	testenv.Must(s.t, os.Remove(s.path))
	other := startPoolUser(s.t, s.other, s.path)
	other.do("open 1", "busy")
	holder.kill()
	other.do("open 1", "ok")
	other.do("remove", "ok")
}

func (s sharedPool) takesOverALockFile() {
	testenv.Write(s.t, s.path, "")
	maker, other := s.open(s.maker, 1), s.open(s.other, 1)
	maker.do("try", "holds 0")
	other.do("try", "busy")
	maker.do("release", "ok")
	other.do("remove", "ok")
}

// The other build removes the pool at the end of each scene, and nothing may be left. Isolate looks for system objects.
func TestReleaseSharesALivePool(t *testing.T) {
	t.Parallel()
	for backend, flags := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				old, now := newProject(t).released().buildPooltool(flags, "old"), newProject(t).buildPooltool(flags, "new")
				for _, pair := range [][2]string{{old, now}, {now, old}} {
					for _, scene := range []func(sharedPool){
						sharedPool.keepsTheLimit, sharedPool.keepsTheOrder, sharedPool.outlivesAHolder, sharedPool.isRemovedUnderAWaiter,
						sharedPool.keepsAHeavyWaitersPlace, sharedPool.keepsTheLimitAfterADeletion, sharedPool.takesOverALockFile,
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

func (p project) buildPooltool(flags, name string) string {
	p.semaconf(0, "generate --no-probe --permits --target linux "+flags)
	p.write("../main.go", testenv.Read(p.T, "testdata/pooltool/main.go"))
	p.Run("go", "build", "-o", filepath.Join(p.root, name), "..")
	return filepath.Join(p.root, name)
}
