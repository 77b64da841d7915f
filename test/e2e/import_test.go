//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func resultFile(target, verdict, runner string) string {
	return fmt.Sprintf(`{"type": "semaconf-results", "format": 1, "results": [
		{"target": %q, "kind": "unnamed", "via": "futex", "verdict": %q, "runner": %q}]}`, target, verdict, runner)
}

func TestKitRoundTrip(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		kit := filepath.Join(p.root, "kit")
		p.semaconf(0, "kit --target host -o "+kit)
		o := p.Want(0, "env", "-i", "TMPDIR="+t.TempDir(), kit)
		testenv.Contains(t, o.Stderr, "checking sysv via syscall on "+host+"... works\n")
		decode(t, o.Stdout).want(t, "libc", "skipped build", "--cgo")

		p.write("said.json", p.Run(kit, "--emulated"))
		p.write("result.json", o.Stdout)
		p.semaconf(0, "import said.json")
		p.wantRow(host, "unnamed futex emulated")
		p.Run("sh", "-c", "semaconf import - < result.json")
		testenv.Contains(t, p.semaconf(0, "import said.json").Stdout, "outranks")
		p.wantRow(host, "unnamed futex probed")

		testenv.SetSysVLimits(t, "60 60 100 10")
		testenv.Contains(t, p.Want(1, kit, "doctor", "--need", "174", "--kind", "SysV", "--json").Stdout, `"fits": false`)
		testenv.Contains(t, p.Run(kit, "bench", "--procs=3", "--rounds=6", "--time=1ms", "--format=markdown"), "| sysv via syscall | ", "### group-commit (3 processes)")
		testenv.Contains(t, p.Want(2, kit, "docter").Stderr, "unknown command")
		testenv.Contains(t, p.Run(kit, "--help"), "KIT doctor")
	})
}

func TestImportIsAllOrNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	good := resultFile("freebsd/arm64", "works", "native")
	p.write("good.json", good)
	p.write("first.json", resultFile("freebsd/amd64", "works", "native"))
	p.semaconf(0, "import first.json")
	for content, says := range map[string]string{
		"":                                    "empty",
		good[:len(good)-20]:                   "damaged",
		good + good:                           "damaged",
		`{"name": "package.json"}`:            "not the output of a kit",
		strings.Repeat(" ", 2<<20):            "too large",
		strings.Repeat("[", 500_000):          "not the output of a kit",
		strings.Replace(good, "1", "3", 1):    "upgrade semaconf",
		strings.Replace(good, "via", "vi", 1): "damaged",
		resultFile("illumos/amd64", "works", "native"):      "has no back end",
		resultFile("freebsd/mips", "works", "native"):       "not a known port",
		resultFile("freebsd/arm64", "fine", "native"):       "unknown verdict",
		resultFile("freebsd/arm64", "works", "a\nformat 9"): "not a plain name",
	} {
		p.write("bad.json", content)
		before := p.files()
		testenv.Contains(t, p.semaconf(2, "import good.json bad.json").Stderr, "bad.json", says)
		p.wantFiles(before)
	}
}

func TestImportReportsConflicts(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("a.json", resultFile("freebsd/amd64", "works", "native"))
	p.write("b.json", resultFile("freebsd/amd64", "broken", "ssh-exec"))
	p.write("qemu.json", resultFile("linux/mips", "broken", "qemu-mips"))
	testenv.Contains(t, p.semaconf(1, "import a.json qemu.json b.json").Stderr, "a.json says works", "b.json says broken")
	p.wantRow("freebsd/amd64", "unnamed futex assumed")

	p.semaconf(0, "import a.json qemu.json")
	p.wantRow("linux/mips", "unnamed futex assumed")
	testenv.Contains(t, p.semaconf(1, "import b.json").Stderr, "semaconf.lock says works", "--replace")
	p.wantRow("freebsd/amd64", "unnamed futex probed")
	p.semaconf(0, "import --replace b.json")
	p.wantRow("freebsd/amd64", "sysv syscall assumed")
	p.wantRow("freebsd/arm64", "unnamed futex assumed")
}

func TestImportReadsWhatSSHCaptures(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	captured := "Welcome to {host}, caf\xe9!\n" + resultFile("freebsd/arm64", "works", "native") + "\nConnection to host closed.\n"
	p.write("result.json", strings.ReplaceAll(captured, "\n", "\r\n"))
	p.semaconf(0, "import result.json")
	p.wantRow("freebsd/arm64", "unnamed futex probed")
}

func TestImportKeepsEscapesFromTheTerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("result.json", `{"type": "semaconf-results", "format": 1, "results": [{"target": "js/wasm", "kind": "none", "via": "\u001b[2J", "verdict": "skipped"}]}`)
	if o := p.Try("semaconf", "import", "result.json"); o.Status != 2 || strings.Contains(o.Stdout+o.Stderr, "\x1b") {
		t.Errorf("got %+q", o.Stdout+o.Stderr)
	}
}
