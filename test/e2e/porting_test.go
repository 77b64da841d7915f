//go:build linux && matrix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// blocks returns the code blocks in one language that stand under a heading of the manual.
func blocks(t *testing.T, page, heading, language string) (all []string) {
	t.Helper()
	for _, block := range readPage(t, filepath.Join(testenv.Root(), "docs", page)).blocks {
		if first, _, _ := strings.Cut(block.info, " "); block.heading == heading && first == language {
			all = append(all, block.text)
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no %s under %q", page, language, heading)
	}
	return all
}

// The guide shows its later steps for a port that can run here. This takes them for the port that it adds.
func TestCrossAddingAPortAsWritten(t *testing.T) {
	p := newProject(t)
	follow := func(heading string) string {
		var commands strings.Builder
		for line := range strings.Lines(blocks(t, "guides/port.md", heading, "console")[0]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				commands.WriteString(command)
			}
		}
		return p.Run("sh", "-ec", strings.NewReplacer("linux", "freebsd", "386", "riscv64").Replace(commands.String()))
	}
	p.semaconf(0, "init . --tests")
	p.write("platforms.yaml", blocks(t, "guides/port.md", "2. Add the port", "yaml")[0])
	testenv.Contains(t, follow("2. Add the port"), "type-checks on freebsd/riscv64... yes", "freebsd/riscv64: unnamed via futex (assumed)")
	p.wantRow("darwin/arm64", "sysv libc assumed")
	follow("3. Build a kit and the suite")
	testenv.Contains(t, p.Run("go", "version", "-m", "kit"), "GOOS=freebsd", "GOARCH=riscv64")
	testenv.Contains(t, p.read("suite"), "TestSemaGuardsCounter")

	// No such machine is at hand, so this is what its kit would print.
	p.write("result.json", testenv.ResultFile("freebsd/riscv64", "works", "native"))
	follow("5. Record the result")
	p.wantRow("freebsd/riscv64", "unnamed futex probed")

	p.write("platforms.yaml", blocks(t, "platforms.md", "Adding a system", "yaml")[0])
	p.semaconf(0, "init . --no-probe --target haiku")
	p.wantRow("haiku/amd64", "sysv libc assumed")
}

func TestCrossAddingABackendAsWritten(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		source := newProject(t).atRoot()
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("cp", "-R", "cmd", "internal", "templates", "embed.go", "go.mod", "go.sum", "platforms.yaml", source.Dir)
		source.write("templates/internal/counter/counter.go", testenv.Read(t, "testdata/backend/counter.go"))
		const table, first = "internal/port/backend.go", "var recipes = []recipe{\n"
		source.write(table, strings.Replace(source.read(table), first, first+blocks(t, "architecture.md", "Adding a back end", "go")[0], 1))
		testenv.Contains(t, source.Run("sh", "-ec", blocks(t, "architecture.md", "Adding a back end", "sh")[0]), "counter via file on "+host+"... works")

		p := newProject(t)
		p.command = filepath.Join(t.TempDir(), "semaconf")
		source.Run("go", "build", "-o", p.command, "./cmd/semaconf")
		p.semaconf(0, "generate --target host --prefer counter")
		p.wantRow(host, "counter file probed")
		p.semaconf(0, "check")
		p.semaconf(0, "kit --target host -o ../kit")
	})
}
