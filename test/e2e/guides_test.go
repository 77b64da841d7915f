//go:build linux && amd64

// These tests follow the README and the guides as a reader would, in one shell for each page.
// The pages show the output of linux/amd64. A code block's info string says what to do with it:
//
//	console        Run each line that starts with "$ ", and compare its output with the lines below it.
//	sh             Run each line, whatever it prints.
//	LANGUAGE FILE  Save it in the shell's current folder.
//
// Every command must succeed, so a page shows a failure by adding `; echo "status $?"`.
// Any other block must be listed in notRun.

package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// notRun has the first line of each block that these tests pass over.
var notRun = map[string][]string{
	"README.md": {
		`make -C "$SEMACONF" test`, // It would run this test again.
		`set, err := sema.OpenOrCreate("jobs.sem", sema.Config{}) // any path that both can reach`, // TestReadmeFirstScreen runs this fragment.
	},
}

// A guide is a page to follow.
type guide struct {
	page  string
	needs []string // programs, besides Go and the usual tools of a shell
	slow  bool     // it compiles for other ports, so only "make wide" follows it
}

var guides = []guide{
	{page: "README.md"},
	{page: "examples/interop/README.md", needs: []string{"cc"}},
	{page: "docs/guides/go.md"},
	{page: "docs/guides/limit.md", needs: []string{"flock"}},
	{page: "docs/guides/c.md", needs: []string{"cc", "cmake", "make"}},
	{page: "docs/guides/troubleshoot.md", needs: []string{"unshare"}},
	{page: "docs/guides/cross-compile.md", needs: []string{"qemu-aarch64"}, slow: true},
	{page: "docs/guides/port.md", slow: true},
}

func TestGuides(t *testing.T) { followGuides(t, false) }

func TestEveryGuideIsFollowed(t *testing.T) {
	entries, err := os.ReadDir(filepath.Join(testenv.Root(), "docs", "guides"))
	testenv.Must(t, err)
	for _, entry := range entries {
		if !slices.ContainsFunc(guides, func(g guide) bool { return g.page == "docs/guides/"+entry.Name() }) {
			t.Errorf("%s is not in the list of guides", entry.Name())
		}
	}
}

func followGuides(t *testing.T, slow bool) {
	t.Parallel()
	for _, g := range guides {
		if g.slow == slow {
			t.Run(strings.ReplaceAll(g.page, "/", "-"), func(t *testing.T) { testenv.Isolate(t, g.follow) })
		}
	}
}

// A pageStep is a command, and the output that a page shows for it.
type pageStep struct{ command, shown string }

func (g guide) steps(t *testing.T) (steps []pageStep) {
	var passedOver []string
	for _, block := range readPage(t, filepath.Join(testenv.Root(), g.page)).blocks {
		_, file, _ := strings.Cut(block.info, " ")
		switch {
		case block.info == "console":
			if !strings.HasPrefix(block.text, "$ ") {
				t.Fatalf("a block under %q starts with no command", block.heading)
			}
			for _, text := range strings.Split("\n"+block.text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(text, "\n")
				steps = append(steps, pageStep{command, shown})
			}
		case block.info == "sh":
			for command := range strings.Lines(block.text) {
				steps = append(steps, pageStep{command, "..."})
			}
		case file != "" && file != "not-run":
			save := fmt.Sprintf("mkdir -p %s && cat > %s <<'END_OF_FILE'\n%sEND_OF_FILE", path.Dir(file), file, block.text)
			steps = append(steps, pageStep{command: save})
		default:
			first, _, _ := strings.Cut(block.text, "\n")
			passedOver = append(passedOver, first)
		}
	}
	if !slices.Equal(passedOver, notRun[g.page]) || len(steps) == 0 {
		t.Fatalf("%s has %d steps, and these blocks that cannot be run: %q; want only %q", g.page, len(steps), passedOver, notRun[g.page])
	}
	return steps
}

// shell returns a reader's shell, which has no semaconf until the page installs one.
// A README starts in the checkout, and a guide in an empty folder.
func (g guide) shell(t *testing.T) testenv.Shell {
	bin := t.TempDir()
	search := strings.Replace(os.Getenv("PATH"), filepath.Join(os.Getenv(sharedEnv), "bin"), bin, 1)
	sh := testenv.Shell{T: t, Dir: testenv.Root()}.With("GOBIN="+bin, "PATH="+search, "TMPDIR="+t.TempDir(), "LC_ALL=C")
	// A make that runs this test must not pass its flags to a page's make, and an empty CC would hide the default one.
	for _, name := range []string{"MAKEFLAGS", "MAKELEVEL", "CC"} {
		testenv.Must(t, os.Unsetenv(name))
	}
	if path.Base(g.page) == "README.md" {
		return sh
	}
	sh.Dir = t.TempDir()
	return sh.With("SEMACONF=" + testenv.Root())
}

func (g guide) follow(t *testing.T) {
	for _, program := range g.needs {
		testenv.Need(t, program)
	}
	steps := g.steps(t)

	// A NUL byte ends the output of each step that succeeds, and the first to fail ends the shell.
	var commands strings.Builder
	commands.WriteString("exec 2>&1\n")
	for _, step := range steps {
		fmt.Fprintf(&commands, "%s\n[ $? = 0 ] || exit 1\nprintf '\\0'\n", step.command)
	}
	outputs := strings.Split(g.shell(t).Try("sh", "-c", commands.String()).Stdout, "\x00")
	for i, step := range steps {
		if i == len(outputs)-1 {
			t.Fatalf("this command fails:\n$ %s\n%s", step.command, outputs[i])
		}
		if !shows(step.shown, outputs[i]) {
			t.Errorf("$ %s\nprints:\n%s\nbut the page shows:\n%s", step.command, outputs[i], step.shown)
		}
	}
}

// shows reports whether a page's text stands for output. A line of "..." stands for any lines,
// and a word such as <pid> for any word. Spacing is ignored, as columns widen to fit such words.
func shows(shown, output string) bool {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") + "\n" }
	var pattern, got strings.Builder
	for line := range strings.Lines(shown) {
		if line = squeeze(line); line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.MustCompile(`<[a-z]+>`).ReplaceAllLiteralString(regexp.QuoteMeta(line), `\S+`))
		}
	}
	for line := range strings.Lines(output) {
		got.WriteString(squeeze(line))
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(got.String())
}

func TestGuideOutputIsComparedStrictly(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		want          bool
	}{
		{"", "", true},
		{"", "a warning\n", false},
		{"a\n", "a\nb\n", false},
		{"b\n", "a\nb\n", false},
		{"a\n...\nd", "a\nb\nc\nd\n", true},
		{"b\n...\na", "a\nb\n", false},
		{"trying... works", "trying... never works\n", false},
		{"<pid>  sh", "41 sh\n", true},
		{"<pid>  sh", "41 42 sh\n", false},
	} {
		if got := shows(c.shown, c.output); got != c.want {
			t.Errorf("shows(%q, %q) = %t", c.shown, c.output, got)
		}
	}
}
