//go:build linux

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// These tests are about output for a person, at 80 columns.

func TestOutputFitsAScreen(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Dir = testenv.Root() + "/generated"
	for _, args := range []string{"table", "explain host", "explain darwin/arm64", "explain openbsd/amd64", "explain js/wasm"} {
		out := p.semaconf(0, args).Stdout
		wantNarrow(t, out)
		if n := strings.Count(out, "\n"); n > 40 {
			t.Errorf("%s prints %d lines", args, n)
		}
	}
	testenv.Contains(t, p.semaconf(0, "table").Stdout, "plan9/*")
	answer := p.semaconf(0, "explain aix/ppc64").Stdout
	if !strings.HasPrefix(answer, "aix/ppc64: sysv via libc") {
		t.Errorf("the answer does not come first:\n%s", answer)
	}
	testenv.Contains(t, answer, "Expected to work; never run")
}

func TestHelpIsNarrow(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for command := range strings.FieldsSeq("help init generate check probe table explain kit import doctor bench inspect remove") {
		wantNarrow(t, p.semaconf(0, command+" --help").Stdout)
	}
	wantNarrow(t, p.semaconf(0, "--help").Stdout+p.semaconf(0, "init . --no-probe").Stdout)
}

func TestSuggestionsAreForSlips(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, target := range []string{"cygwin", "hurd", "linux/m68k"} {
		if said := p.semaconf(2, "table --target "+target).Stderr; strings.Contains(said, "did you mean") {
			t.Errorf("of %s it says: %s", target, said)
		}
	}
	testenv.Contains(t, p.semaconf(2, "table --target linux/amd46").Stderr, `did you mean "linux/amd64"?`)
}

func TestValuesAreCompleted(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for typed, want := range map[string]string{
		"generate --target aix,dar": "aix,darwin/arm64\n",
		"kit --target open":         "openbsd/amd64\n",
		"explain ill":               "illumos/amd64\n",
		"init --prefer s":           "sysv\n",
		"generate --require n":      "named\n",
		"table --format m":          "markdown\n",
		"bench --format b":          "benchstat\n",
	} {
		testenv.Contains(t, p.semaconf(0, "__complete "+typed).Stdout, want)
	}
}

func TestImportNamesItsFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("silent.json", p.semaconf(0, "probe --json --target aix/ppc64").Stdout)
	o := p.semaconf(0, "import --replace silent.json")
	testenv.Contains(t, o.Stdout, "silent.json")
	testenv.Contains(t, o.Stderr, "warning", "not recorded")
	wantNarrow(t, p.onTerminal(0, "import", "silent.json"))
}

func TestBenchIsOneNarrowTable(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		out := p.semaconf(0, "bench --procs 2 --rounds 6 --time 1ms").Stdout
		wantNarrow(t, out)
		if tables := regexp.MustCompile(`(?m)^WORKLOAD`).FindAllString(out, -1); len(tables) != 1 || strings.Count(out, "\n") > 30 {
			t.Errorf("bench prints:\n%s", out)
		}
	})
}
