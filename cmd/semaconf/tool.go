package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
)

// This file works out how the go command can start semaconf.

// startedByGo reports whether the go command started this program, which
// it does from a temporary folder or from its build cache.
func startedByGo() bool {
	self, _ := os.Executable() // If that is not known, neither is this.
	return strings.Contains(self, "go-build") || strings.HasSuffix(filepath.Dir(self), "-d")
}

// toolCommand returns the "go tool" command that runs semaconf in dir, or nil if there is none.
func toolCommand(dir string) []string {
	root := folder.ModuleRoot(dir)
	if slices.ContainsFunc(append(folder.Workspace(dir), root), func(module string) bool { return hasTool(filepath.Join(module, "go.mod")) }) {
		return []string{"go", "tool", "semaconf"}
	}
	if root == "" || !startedByGo() {
		return nil
	}
	// The go command does not tell a tool which -modfile it was given. The nearest to the root is taken.
	for _, pattern := range []string{"*.mod", "*/*.mod", "*/*/*.mod", "*/*/*/*.mod"} {
		names, _ := fs.Glob(os.DirFS(root), pattern) // The patterns are well formed.
		for _, name := range names {
			file := filepath.Join(root, name)
			if fromDir, err := filepath.Rel(folder.Absolute(dir), file); err == nil && hasTool(file) {
				return []string{"go", "tool", "-modfile=" + filepath.ToSlash(fromDir), "semaconf"}
			}
		}
	}
	return nil
}

func hasTool(modFile string) bool {
	data, _ := config.ReadHead(modFile) // A file that cannot be read has no tools.
	f, err := modfile.Parse(modFile, data, nil)
	return err == nil && slices.ContainsFunc(f.Tool, func(t *modfile.Tool) bool { return t.Path == commandPath })
}

// lineCommand returns the words that start semaconf in a go:generate line in dir.
func lineCommand(dir string) []string {
	words := toolCommand(dir)
	if words == nil {
		return []string{"semaconf"}
	}
	for i, word := range words {
		if strings.ContainsAny(word, " \t\"$") {
			words[i] = strconv.Quote(strings.ReplaceAll(word, "$", "${DOLLAR}"))
		}
	}
	return words
}
