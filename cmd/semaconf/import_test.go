//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestImportIsAllOrNothing(t *testing.T) {
	p := newProject(t)
	good := testenv.ResultFile("freebsd/arm64", "works", "native")
	p.write("good.json", good)
	p.write("first.json", testenv.ResultFile("freebsd/amd64", "works", "native"))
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
		testenv.ResultFile("illumos/amd64", "works", "native"):      "has no back end",
		testenv.ResultFile("freebsd/mips", "works", "native"):       "not a known port",
		testenv.ResultFile("freebsd/arm64", "fine", "native"):       "unknown verdict",
		testenv.ResultFile("freebsd/arm64", "works", "a\nformat 9"): "not a plain name",
	} {
		p.write("bad.json", content)
		before := p.files()
		testenv.Contains(t, p.semaconf(2, "import good.json bad.json").Stderr, "bad.json", says)
		p.wantFiles(before)
	}
}

func TestImportReportsConflicts(t *testing.T) {
	p := newProject(t)
	p.write("a.json", testenv.ResultFile("freebsd/amd64", "works", "native"))
	p.write("b.json", testenv.ResultFile("freebsd/amd64", "broken", "ssh-exec"))
	p.write("qemu.json", testenv.ResultFile("linux/mips", "broken", "qemu-mips"))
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
	p := newProject(t)
	captured := "Welcome to {host}, caf\xe9!\n" + testenv.ResultFile("freebsd/arm64", "works", "native") + "\nConnection to host closed.\n"
	p.write("result.json", strings.ReplaceAll(captured, "\n", "\r\n"))
	p.semaconf(0, "import result.json")
	p.wantRow("freebsd/arm64", "unnamed futex probed")
}

func TestImportKeepsEscapesFromTheTerminal(t *testing.T) {
	p := newProject(t)
	p.write("result.json", `{"type": "semaconf-results", "format": 1, "results": [{"target": "js/wasm", "kind": "none", "via": "\u001b[2J", "verdict": "skipped"}]}`)
	if o := p.semaconf(2, "import result.json"); strings.Contains(o.Stdout+o.Stderr, "\x1b") {
		t.Errorf("got %+q", o.Stdout+o.Stderr)
	}
}

// GitHub Actions skips whatever follows a failure, unless its condition says otherwise.
func TestWorkflowBringsHomeBadNews(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			If    string
			Steps []struct{ Uses, If string }
		}
	}
	testenv.Must(t, yaml.Unmarshal([]byte(testenv.Read(t, filepath.Join(testenv.Root(), ".github", "workflows", "platforms.yml"))), &workflow))
	testenv.Contains(t, workflow.Jobs["join"].If, "!cancelled()")
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if strings.Contains(step.Uses, "upload-artifact") {
				testenv.Contains(t, step.If, "!cancelled()")
			}
		}
	}

	p := newProject(t)
	p.write("../result.json", `{"type": "semaconf-results", "format": 2, "results": [{"target": "openbsd/amd64", "kind": "sysv", "via": "libc", "verdict": "broken", "step": "wake", "runner": "native"}]}`)
	testenv.Contains(t, p.semaconf(0, "import ../result.json").Stderr, `openbsd/amd64: the verdict on sysv via libc is "broken", which contradicts`)
}

func TestImportWarnsOnlyOfWhatWasAsked(t *testing.T) {
	p := newProject(t)
	withSkipped := func(detail string) testenv.Outcome {
		skipped := `, {"target": "linux/arm64", "kind": "named", "via": "libc", "verdict": "skipped", "step": "build", "detail": "` + detail + `"}]}`
		p.write("../result.json", strings.Replace(testenv.ResultFile("linux/arm64", "works", "native"), "]}", skipped, 1))
		return p.semaconf(0, "import ../result.json")
	}
	// These are the words of kits that have been released.
	if o := withSkipped("it is not in this kit"); strings.Contains(o.Stderr, "warning") || !strings.Contains(o.Stdout, "not in that kit") {
		t.Errorf("import says:\n%s%s", o.Stdout, o.Stderr)
	}
	testenv.Contains(t, withSkipped("no working C compiler").Stderr, "warning", "named via libc on linux/arm64")
}
