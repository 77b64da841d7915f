//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestCheckComparesTheLineWithTheLock(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, quickly+" --target linux/amd64 --prefer sysv")
	for line, status := range map[string]int{
		`semaconf generate --prefer "System V" --target=linux/x86_64 --no-probe`:                             0,
		"-command conf go tool semaconf\n//go:generate conf generate --target linux/amd64 --prefer sysv":     0,
		"semaconf generate --target linux/amd64 --prefer sysv --package $GOPACKAGE":                          0,
		"semaconf generate --out ../other":                                                                   0,
		"stringer generate":                                                                                  0,
		"semaconf generate --target linux/amd64 --prefer sysv --require named":                               1,
		"go run github.com/semaconf/semaconf/cmd/semaconf@v1.0.0 generate --target linux/amd64":              1,
		"-command conf go tool semaconf generate\n//go:generate conf --target linux/amd64 --prefer sysv --x": 1,
	} {
		p.write("doc.go", "package sema\n\n//go:generate "+line+"\n")
		if o := p.semaconf(status, "check"); status != 0 {
			testenv.Contains(t, o.Stderr, "go:generate line at doc.go:")
		}
	}
	p.write("doc.go", "package sema\n")
	p.write("../gen.go", "package user\n\n//go:generate semaconf generate --out sema --tests\n")
	testenv.Contains(t, p.semaconf(1, "check").Stderr, "../gen.go:3", "--tests")
}

func TestNothingChangesUnannounced(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const two = quickly + " --target linux/amd64,linux/arm"
	p.semaconf(0, two+" --prefer sysv")
	o := p.semaconf(0, two)
	testenv.Contains(t, o.Stdout, "\nlinux/amd64, linux/arm: sysv via syscall -> unnamed via futex\n", "restart", "semaconf remove")
	testenv.Contains(t, o.Stderr, "dropped the recorded flags --prefer=sysv,")
	if o := p.semaconf(0, two); strings.Contains(o.Stdout, "->") || o.Stderr != "" {
		t.Errorf("a run that changed nothing printed %q and %q", o.Stdout, o.Stderr)
	}
	p.write("platforms.yaml", "platforms: {linux/arm: {prefer: none}}")
	testenv.Contains(t, p.semaconf(0, two).Stdout, "\nlinux/arm: unnamed via futex -> none\n")
}

func TestGenerateSaysWhatIsOnlyAssumed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testenv.Contains(t, p.semaconf(0, "generate --target host,darwin").Stdout,
		"expected to work, but never run: 2 targets", "semaconf probe --target=PORT --write", "given the fallback: 44 ports")
	p.semaconf(0, quickly+" --target darwin")
	testenv.Contains(t, p.Want(1, p.buildSemtool("../semtool"), "create", "set").Stdout, "unsupported: true", "--target")
}

func TestLaterOutputIsNotRewritten(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, quickly+" --target host")
	lock := p.read("semaconf.lock")
	p.write("good.json", resultFile("freebsd/arm64", "works", "native"))
	for _, later := range []string{
		regexp.MustCompile(`revision \d+`).ReplaceAllString(lock, "revision 999"),
		lock + "linux/amd64 eventfd syscall works probed runner=native\n",
		lock + "flag --from-the-future\n",
	} {
		p.write("semaconf.lock", later)
		before := p.files()
		for _, command := range []string{quickly, "init . --no-probe", "check", "probe --write", "import good.json"} {
			testenv.Contains(t, p.semaconf(2, command).Stderr, "upgrade semaconf")
		}
		p.wantFiles(before)
	}
}

// outdated returns the "outdated" field for the host in the table and in explain.
func (p project) outdated() string {
	var table, explained struct{ Platforms []struct{ Outdated bool } }
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "table --target host --format json").Stdout), &table))
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "explain host --json").Stdout), &explained))
	return fmt.Sprint(table.Platforms, explained.Platforms)
}

func TestOutdatedResultsAreMarkedAndStillDecide(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		p.write("now.json", p.semaconf(0, "probe --json").Stdout)
		for _, refresh := range []string{"probe --write", "import now.json"} {
			for _, digest := range []string{"", " digest=0123456789ab"} {
				p.write("semaconf.lock", "format 1\n"+host+" unnamed futex broken probed runner=native"+digest+"\n"+host+" sysv syscall works probed runner=native"+digest+"\n")
				testenv.Contains(t, p.semaconf(0, "generate --target host").Stdout+p.semaconf(0, "table").Stdout+p.semaconf(0, "explain host").Stdout,
					"sysv via syscall (probed, outdated)", "other code than today's")
				testenv.Contains(t, p.outdated(), "[{true}] [{true}]")
				p.semaconf(0, refresh)
				p.wantRow(host, "unnamed futex probed")
				testenv.Contains(t, p.outdated(), "[{false}] [{false}]")
			}
		}
		// An old kit's result does not undo that.
		p.write("old.json", resultFile(host, "works", "a-runner"))
		p.semaconf(0, "import old.json")
		testenv.Contains(t, p.outdated(), "[{false}] [{false}]")
	})
}

func TestTableAndExplainForPrograms(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.semaconf(0, quickly+" --target darwin,linux --prefer unnamed")
	rows := regexp.MustCompile(`(?m)^\w+/\w+ +\w+`).FindAllString(p.semaconf(0, "table --target darwin/arm64,aix").Stdout, -1)
	testenv.Contains(t, "["+strings.Join(strings.Fields(strings.Join(rows, " ")), " ")+"]", "[aix/ppc64 none darwin/arm64 sysv]")

	var explained struct {
		Platforms []struct {
			Target, Kind, File string
			Settings           []struct{ Key, Value, Origin string }
			Candidates         []struct{ Kind, Via, Verdict string }
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "explain darwin/arm64 --json").Stdout), &explained))
	testenv.Contains(t, fmt.Sprint(explained), "darwin/arm64 sysv sema_impl_", "{prefer 1 unnamed --prefer}", "{unnamed libc unsupported}")
}
