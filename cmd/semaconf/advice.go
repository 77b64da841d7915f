package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/text"
)

// This file spells out the commands that semaconf suggests, ready to paste.

// program returns what the user must type to start this very semaconf again.
func program() string {
	self, _ := os.Executable()
	onPath, _ := exec.LookPath("semaconf")
	selfInfo, _ := os.Stat(self)
	onPathInfo, _ := os.Stat(onPath)
	// The go command runs a program from a temporary folder, or from its build cache.
	startedByGo := strings.Contains(self, "go-build") || strings.HasSuffix(filepath.Dir(self), "-d")
	switch info, _ := debug.ReadBuildInfo(); {
	case self == "" || os.SameFile(selfInfo, onPathInfo):
		return "semaconf"
	case !startedByGo:
		return text.Shell(self)
	case isTool("."):
		return "go tool semaconf"
	case info != nil && info.Main.Sum != "":
		return "go run " + commandPath + "@" + info.Main.Version
	}
	return "go run " + commandPath
}

// command spells out a command for this package.
func (a *app) command(name string, args ...string) string {
	words, dir := []string{program(), name}, a.dir
	if gen.UnderGoGenerate() { // The user is not in the folder that this program was started in.
		dir = gen.Absolute(dir)
	}
	if filepath.Clean(dir) != "." || name == "init" {
		args = append([]string{"--out=" + dir}, args...)
	}
	for _, arg := range args {
		words = append(words, text.Shell(arg))
	}
	return strings.Join(words, " ")
}

// regenerate spells out the command that brings the package up to date.
func (a *app) regenerate(l *config.Lock) string {
	if _, hasLine := gen.FindDirective(a.dir); hasLine || l.Flags.Lang == config.LangC {
		return a.command("generate")
	}
	return a.command("generate", l.Flags.Args()...)
}
