package gen

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
)

// Resolve returns a path that leads where path does, even after it has been
// cleaned. Cleaning takes "link/.." for ".", whereas the system follows the link.
func Resolve(path string) string {
	volume := filepath.VolumeName(path)
	resolved := volume
	if rest := path[len(volume):]; rest != "" && os.IsPathSeparator(rest[0]) {
		resolved += string(filepath.Separator)
	}
	for part := range strings.SplitSeq(filepath.ToSlash(path[len(volume):]), "/") {
		if part == ".." {
			if target, err := filepath.EvalSymlinks(resolved); err == nil {
				resolved = target
			}
		}
		resolved = filepath.Join(resolved, part)
	}
	return cmp.Or(resolved, ".")
}

// Absolute is like filepath.Abs, but is right about ".." when the current folder was reached by a link.
func Absolute(dir string) string {
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) && filepath.VolumeName(dir) == "" {
		return Resolve(wd + string(filepath.Separator) + dir)
	}
	return dir
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// ModuleRoot returns the folder of the go.mod that governs dir, or "" if there is none.
func ModuleRoot(dir string) string {
	for dir = Absolute(dir); !exists(dir, "go.mod"); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// IsHome reports whether dir is meant to hold a generated package.
func IsHome(dir string) bool {
	return isGenerated(dir) || exists(dir, config.SettingsName) || len(directivesIn(dir, dir)) > 0
}

func isGenerated(dir string) bool {
	data, _, _ := read(dir, apiTemplate)
	return exists(dir, config.LockName) || isMarked(data)
}

// Packages returns the generated packages in root and below it. As with the
// pattern "./...", it passes over other modules and the folders that Go ignores.
func Packages(root string) (dirs []string) {
	// Outside a module, root might be a home folder or the whole disk.
	inModule, levels := ModuleRoot(root) != "", 4
	if inModule {
		levels = math.MaxInt
	}
	var visit func(dir string, levels int)
	visit = func(dir string, levels int) {
		if isGenerated(dir) {
			dirs = append(dirs, dir)
		}
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has none that could be used.
		for _, entry := range entries {
			name := entry.Name()
			ignored := strings.ContainsAny(name[:1], "._") || slices.Contains([]string{"vendor", "testdata", "node_modules"}, name)
			if sub := filepath.Join(dir, name); entry.IsDir() && levels > 0 && !ignored && (!inModule || !exists(sub, "go.mod")) {
				visit(sub, levels-1)
			}
		}
	}
	visit(root, levels)
	return dirs
}
