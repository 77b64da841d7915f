// Package toolchain says which C compiler builds for a port, and aims the go command at both.
package toolchain

import (
	"cmp"
	"go/build"
	"os"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// A Toolchain is what builds for one port.
type Toolchain struct {
	Port     port.Port
	Compiler string // a command line; empty leaves the choice to the go command
}

// For reads CC_FOR_$GOOS_$GOARCH, or else CC.
func For(p port.Port) Toolchain {
	t := Toolchain{Port: p}
	t.Compiler = cmp.Or(os.Getenv(t.CCEnv()), os.Getenv("CC"))
	return t
}

// CCEnv names the variable that gives the port's C compiler.
func (t Toolchain) CCEnv() string { return "CC_FOR_" + t.Port.OS + "_" + t.Port.Arch }

// MayHaveCC reports whether a C compiler is worth trying.
// The go command's default builds only for the host.
func (t Toolchain) MayHaveCC() bool { return t.Compiler != "" || t.Port == port.Host() }

// CC returns the words of the C compiler that the user named, if any.
func (t Toolchain) CC() []string {
	words, _ := probe.SplitCommand(t.Compiler) // If a quote is not closed, the go command reports it.
	return words
}

// Env returns the variables that aim the go command at the port.
func (t Toolchain) Env(cgo bool) []string {
	env := []string{"GOOS=" + t.Port.OS, "GOARCH=" + t.Port.Arch, "CGO_ENABLED=0"}
	if cgo {
		env[2] = "CGO_ENABLED=1"
	}
	if t.Compiler != "" {
		env = append(env, "CC="+t.Compiler)
	}
	return env
}

// BuildContext returns the go command's rules for picking a port's files.
func BuildContext(p port.Port, cgo bool) *build.Context {
	return &build.Context{GOOS: p.OS, GOARCH: p.Arch, CgoEnabled: cgo, Compiler: "gc", ReleaseTags: build.Default.ReleaseTags}
}
