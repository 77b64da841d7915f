//go:build linux && compat

package e2e

import (
	"encoding/binary"
	"encoding/json"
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

// These tests hold today's semaconf to what each release did.

// A release is the folder in which "make compat" has built that release's semaconf.
type release string

func releases(t *testing.T) (all []release) {
	for _, dir := range strings.Fields(os.Getenv("SEMACONF_RELEASES")) {
		all = append(all, release(filepath.Join(testenv.Root(), dir)))
	}
	if len(all) == 0 {
		testenv.Lacks(t, `each release's semaconf; run "make compat"`)
	}
	return all
}

// forEach runs an isolated test for each release.
func forEach(t *testing.T, all []release, test func(t *testing.T, r release)) {
	for _, r := range all {
		t.Run(filepath.Base(string(r)), func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) { test(t, r) })
		})
	}
}

// in returns p with the release's semaconf.
func (r release) in(p project) project {
	p.command = filepath.Join(string(r), "semaconf")
	return p
}

func (r release) hasPools(t *testing.T) bool {
	return strings.Contains(r.in(project{Shell: testenv.Shell{T: t}}).semaconf(0, "generate --help").Stdout, "--permits")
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

func TestReleaseFlags(t *testing.T) { forEach(t, releases(t), keepsFlags) }

func keepsFlags(t *testing.T, r release) {
	p, found := newProject(t), 0
	old := r.in(p)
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

func TestReleaseLockGivesTheSamePlan(t *testing.T) {
	for _, c := range []struct{ flags, settings string }{
		{"--tests", ""},
		{"--via libc --prefer unnamed", ""},
		{"--prefer unnamed,named", "platforms: {darwin: {expect: {unnamed: works}}, linux: {expect: {unnamed: broken}}}"},
		{"--target linux,darwin --require sysv", "platforms: {linux/arm: {via: libc}}"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			forEach(t, releases(t), func(t *testing.T, r release) {
				p := newProject(t)
				old := r.in(p)
				p.write("platforms.yaml", c.settings)
				p.write("../bsd.json", resultFile("freebsd/amd64", "broken", "native"))
				old.semaconf(0, "generate "+c.flags)
				old.semaconf(0, "import ../bsd.json")
				want, lock := old.plan(), p.read("semaconf.lock")

				p.write("doc.go", "//go:generate semaconf generate "+c.flags+"\npackage sema\n")
				before := p.plan()
				p.Run("go", "generate")
				if diff := cmp.Diff(want, before) + cmp.Diff(want, p.plan()); diff != "" {
					t.Errorf("the plan has changed (-release +now):\n%s", diff)
				}
				for line := range strings.Lines(lock) {
					if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "format ") && !strings.HasPrefix(line, "revision ") {
						testenv.Contains(t, p.read("semaconf.lock"), line)
					}
				}
				testenv.Contains(t, old.semaconf(2, "generate").Stderr, "upgrade semaconf")
				p.semaconf(0, "check --target host") // It fails if one of the release's files is left.
			})
		})
	}
}

// One "go generate" gives just what it would have given in an empty folder.
func TestReleaseOutputIsUpgraded(t *testing.T) {
	forEach(t, releases(t), func(t *testing.T, r release) {
		plans := []string{"", "--target js", "--target linux/amd64", "--tests --via libc --prefer unnamed", "--tests --prefer named", "--prefer sysv"}
		if r.hasPools(t) {
			plans = append(plans, "--tests --permits", "--permits --target linux/amd64", "--permits --target js")
		}
		for _, flags := range plans {
			upgraded, fresh := newProject(t), newProject(t)
			r.in(upgraded).semaconf(0, quickly+" "+flags)
			for _, p := range []project{upgraded, fresh} {
				p.write("doc.go", "//go:generate semaconf "+quickly+" "+flags+"\npackage sema\n")
				p.Run("go", "generate")
			}
			upgraded.wantFiles(fresh.files())
		}
	})
}

func TestReleaseKitResultIsImported(t *testing.T) {
	forEach(t, releases(t), func(t *testing.T, r release) {
		p, old := newProject(t), r.in(newProject(t))
		old.semaconf(0, "kit --target host -o ../kit")
		result := testenv.Write(t, filepath.Join(p.root, "result.json"), old.Run("../kit"))
		old.semaconf(0, "import "+result)
		p.semaconf(0, "import "+result)
		p.wantRow(host, "unnamed futex probed")
		testenv.Contains(t, p.outdated(), "[{true}] [{true}]")
		if diff := cmp.Diff(old.plan(), p.plan()); diff != "" {
			t.Errorf("the plan differs (-release +now):\n%s", diff)
		}
	})
}

func TestReleaseSharesALiveSet(t *testing.T) {
	for backend, flags := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			forEach(t, releases(t), func(t *testing.T, r release) {
				p := r.in(newProject(t))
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
