package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
)

// None of these variables is left empty, because the go command would then use
// the value that the user saved with "go env -w".
var (
	isolatingEnv = []string{"GOFLAGS=-buildvcs=false", "GOWORK=off", "GO111MODULE=on", "GOAMD64=v1"}
	plainCFlags  = []string{"CGO_CFLAGS=-O2 -g", "CGO_LDFLAGS=-O2 -g", "CGO_CPPFLAGS= "}
)

type cgoMode int

const (
	cgoOff       cgoMode = iota
	cgoPlain             // ignores the user's C flags, which could change a verdict
	cgoUserFlags         // for a compiler that cannot work without them
)

// buildLimit is far above a cold build on a slow machine, but ends a hung one.
const buildLimit = 15 * time.Minute

// command returns a command that runs in dir, with its temporary files there too.
func (m *Module) command(ctx context.Context, dir string, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(cmd.Environ(), m.Env(true), isolatingEnv, []string{"TMPDIR=" + dir, "LC_ALL=C"})
	probe.OwnGroup(cmd)
	return cmd
}

// goBuild builds main packages into the module's bin folder.
func (m *Module) goBuild(ctx context.Context, mode cgoMode, packages ...string) error {
	var programs []string
	for _, pkg := range packages {
		programs = append(programs, m.binary(path.Base(pkg)))
	}
	return buildWhole(programs, func() error { return m.runGoBuild(ctx, mode, packages) })
}

func (m *Module) runGoBuild(ctx context.Context, mode cgoMode, packages []string) error {
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	words := []string{"go", "build", "-ldflags=-s -w", "-o", "bin/"}
	if strings.HasPrefix(path.Base(packages[0]), ProbeProgram) {
		// A probe's speed does not matter, and this takes a third off its first build.
		words = append(words, "-gcflags="+source.Module+"/...=-N -l -dwarf=false")
	}
	cmd := m.command(ctx, m.dir, append(words, packages...)...)
	cmd.Env = slices.Concat(cmd.Env, m.Env(mode != cgoOff), []string{"GOTMPDIR=" + m.tempDir(), "TMPDIR=" + m.tempDir()})
	if os.Getenv("GOGC") == "" { // The compiler is quicker with fewer collections, and these packages are small.
		cmd.Env = append(cmd.Env, "GOGC=400")
	}
	if mode != cgoUserFlags {
		cmd.Env = append(cmd.Env, plainCFlags...)
	}
	out, err := cmd.CombinedOutput()
	var exit *exec.ExitError
	if errors.As(err, &exit) && len(out) > 0 {
		return errors.New(strings.ReplaceAll(string(out), m.dir, "."))
	} else if err != nil {
		return fmt.Errorf("go build: %w", err)
	}
	return nil
}
