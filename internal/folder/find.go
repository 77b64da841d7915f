package folder

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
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
func ModuleRoot(dir string) string { return holder(dir, "go.mod") }

// holder returns the nearest folder, from dir upwards, that has a file of the given name.
func holder(dir, name string) string {
	for dir = Absolute(dir); !exists(dir, name); dir = filepath.Dir(dir) {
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
	return exists(dir, config.LockName) || isGeneratedFile(dir, gen.APIName) || IsForC(dir)
}

// Packages returns the generated packages in root and below it. As with the
// pattern "./...", it passes over the folders that Go ignores, and over other
// modules unless they are in the workspace.
func Packages(root string) (dirs []string) {
	var visit func(dir string, inModule bool, levels int)
	visit = func(dir string, inModule bool, levels int) {
		if isGenerated(dir) {
			dirs = append(dirs, dir)
		}
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has none that could be used.
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() || isIgnoredFolder(name) {
				continue
			}
			sub := filepath.Join(dir, name)
			if isModule := exists(sub, "go.mod"); inModule && !isModule || !inModule && levels > 0 {
				visit(sub, inModule || isModule, levels-1)
			}
		}
	}
	// Outside a module, root might be a home folder or the whole disk, so the search is shallow.
	visit(root, ModuleRoot(root) != "", 4)
	for _, module := range Workspace(root) {
		if below, err := filepath.Rel(Absolute(root), module); err == nil && filepath.IsLocal(below) && below != "." {
			visit(filepath.Join(root, below), true, 0)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// PassedOver returns the folders in and below root that have a semaconf.lock, but are not among found.
func PassedOver(root string, found []string) (dirs []string) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // A folder that cannot be read has none.
		switch dir := filepath.Join(root, path.Dir(name)); {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Name() == config.LockName && !slices.Contains(found, dir):
			dirs = append(dirs, dir)
		}
		return nil
	})
	return dirs
}

func isIgnoredFolder(name string) bool {
	return strings.ContainsAny(name[:1], "._") || name == "vendor" || name == "testdata"
}

// Workspace returns the folders of the modules in the workspace that governs dir, or nil if none does.
func Workspace(dir string) (modules []string) {
	path := os.Getenv("GOWORK")
	if root := holder(dir, "go.work"); root != "" && (path == "" || path == "auto") {
		path = filepath.Join(root, "go.work")
	}
	data, readErr := os.ReadFile(path)
	work, err := modfile.ParseWork(path, data, nil)
	if readErr != nil || err != nil || path == "off" { // The go command reports a workspace that cannot be read.
		return nil
	}
	modules = []string{}
	for _, use := range work.Use {
		if !filepath.IsAbs(use.Path) {
			use.Path = filepath.Join(filepath.Dir(path), use.Path)
		}
		modules = append(modules, use.Path)
	}
	return modules
}

// IsLeftOutOfWorkspace reports whether a workspace governs dir, and does not list dir's module.
func IsLeftOutOfWorkspace(dir string) bool {
	modules := Workspace(dir)
	root, _ := os.Stat(ModuleRoot(dir)) // What is not there is the same as nothing else.
	return modules != nil && !slices.ContainsFunc(modules, func(module string) bool {
		info, _ := os.Stat(module)
		return os.SameFile(info, root)
	})
}
