package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/text"
)

// This file spells out the commands that semaconf suggests, ready to paste.

// program returns what the user must type to start this very semaconf again.
func program() string {
	self, _ := os.Executable()
	onPath, _ := exec.LookPath("semaconf")
	selfInfo, _ := os.Stat(self)
	onPathInfo, _ := os.Stat(onPath)
	switch info, _ := debug.ReadBuildInfo(); {
	case self == "" || os.SameFile(selfInfo, onPathInfo):
		return "semaconf"
	case !startedByGo():
		return text.Shell(self)
	case toolCommand(".") != nil:
		return shellLine(toolCommand("."))
	case info != nil && info.Main.Sum != "":
		return "go run " + commandPath + "@" + info.Main.Version
	}
	return "go run " + commandPath
}

// command spells out a command for this package.
func (a *app) command(name string, args ...string) string {
	dir := a.dir
	if folder.UnderGoGenerate() { // The user is not in the folder that this program was started in.
		dir = folder.Absolute(dir)
	}
	if filepath.Clean(dir) != "." || name == "init" {
		args = append([]string{"--out=" + dir}, args...)
	}
	return program() + " " + shellLine(append([]string{name}, args...))
}

func shellLine(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, text.Shell(word))
	}
	return strings.Join(quoted, " ")
}

// regenerate spells out the command that brings the package up to date.
func (a *app) regenerate(l *config.Lock) string {
	if _, hasLine := folder.FindDirective(a.dir); hasLine || l.Flags.Lang == config.LangC {
		return a.command("generate")
	}
	return a.command("generate", l.Flags.Args()...)
}
