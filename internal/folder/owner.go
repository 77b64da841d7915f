// Package folder is all that semaconf does to the user's folders: it finds the
// generated ones, tells its own files from the user's, and writes them.
//
// A file is semaconf's if its path is in paths.txt and it has the generated-code comment.
// An empty file has no comment, so it is semaconf's only if the last run wrote that path.
package folder

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/port"
)

//go:embed paths.txt
var pathList string

// The packages below the top folder go into the first of these, unless that is taken.
const (
	usualInternal = "internal"
	spareInternal = "internal/semaconf"
)

// known has each path in pathList, and each folder on the way to one with a slash at its end.
var known = sync.OnceValue(func() map[string]bool {
	paths := map[string]bool{}
	add := func(name string) {
		paths[name] = true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			paths[dir+"/"] = true
		}
	}
	for line := range strings.Lines(pathList) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		add(line)
		if below, isBelow := strings.CutPrefix(line, usualInternal+"/"); isBelow {
			add(spareInternal + "/" + below)
		}
	}
	return paths
})

// An Output is the folder that semaconf generates into.
type Output struct {
	dir  string
	last func() []string
}

// NewOutput returns the Output in dir. If it meets an empty file, it calls last for the paths that the last run wrote.
func NewOutput(dir string, last func() []string) Output { return Output{dir, sync.OnceValue(last)} }

// owns reports whether the file with this content, at one of semaconf's paths, is semaconf's.
func (o Output) owns(name string, data []byte) bool {
	switch {
	case name == config.LockName:
		return isLock(data)
	case isEmpty(data):
		return slices.Contains(o.last(), name)
	}
	return hasGeneratedComment(data)
}

// atKnownPaths lists the files in the folder sub of dir that are at one of semaconf's
// paths, and if deep is set those below it. It enters no link, and no other module.
func atKnownPaths(dir, sub string, deep bool) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, sub)) // A folder that is not there has none.
	for _, entry := range entries {
		switch name := path.Join(sub, entry.Name()); {
		case !entry.IsDir() && known()[name]:
			names = append(names, name)
		case deep && entry.IsDir() && known()[name+"/"] && !exists(dir, name+"/go.mod"):
			names = append(names, atKnownPaths(dir, name, true)...)
		}
	}
	return names
}

// Generated lists the Go and assembly files in dir and below it that are at
// semaconf's paths and have the generated-code comment.
func Generated(dir string) []string { return generated(dir, true) }

func generated(dir string, deep bool) []string {
	return slices.DeleteFunc(atKnownPaths(dir, ".", deep), func(name string) bool {
		return path.Ext(name) != ".go" && path.Ext(name) != ".s" || !isGeneratedFile(dir, name)
	})
}

// IsForC reports whether dir has the header of a folder for a C project.
func IsForC(dir string) bool { return isGeneratedFile(dir, gen.CHeaderName) }

// Written returns each port's back end in the output that is now in dir.
// It reads the table there, because the settings may have changed since.
func Written(dir string) map[port.Port]port.Backend {
	data, _ := read(dir, gen.DefaultsName) // If it cannot be read, nothing is known to be written.
	return gen.ReadTable(data)
}

// InternalDir returns the folder for the packages that the top folder imports, given
// the names of their files. It is one where none of those packages is the user's.
func (o Output) InternalDir(below []string) (string, error) {
	packages := map[string][]string{}
	for _, name := range below {
		packages[path.Dir(name)] = append(packages[path.Dir(name)], path.Base(name))
	}
	var taken []string
	for _, internal := range []string{usualInternal, spareInternal} {
		names := slices.Sorted(maps.Keys(packages))
		i := slices.IndexFunc(names, func(name string) bool { return o.isUsers(path.Join(internal, name), packages[name]) })
		if i < 0 {
			return internal, nil
		}
		taken = append(taken, filepath.Join(o.dir, internal, names[i]))
	}
	return "", fmt.Errorf("%s are your own packages, and the output needs one of those names; move one, or choose another folder with --out", strings.Join(taken, " and "))
}

// isUsers reports whether the folder sub, for which the named files are planned,
// is in another module, or has source files of which none is semaconf's.
func (o Output) isUsers(sub string, planned []string) (hasSource bool) {
	for at := sub; at != "."; at = path.Dir(at) {
		if exists(o.dir, at+"/go.mod") {
			return true
		}
	}
	entries, _ := os.ReadDir(filepath.Join(o.dir, sub)) // A folder that is not there has none.
	for _, entry := range entries {
		if name := path.Join(sub, entry.Name()); known()[name] || slices.Contains(planned, entry.Name()) {
			if data, _ := read(o.dir, name); data != nil && o.owns(name, data) {
				return false
			}
		}
		hasSource = hasSource || !entry.IsDir() && IsSource(entry.Name())
	}
	return hasSource
}

// LastPaths returns the paths of a layout's files, if it is the one that the last run wrote in dir.
func LastPaths(dir string, l gen.Layout) []string {
	paths := l.Top()
	for _, internal := range []string{spareInternal, usualInternal} {
		if len(atKnownPaths(dir, internal+"/"+gen.BasePackage, false)) > 0 {
			for _, name := range l.Below() {
				paths = append(paths, internal+"/"+name)
			}
			break
		}
	}
	return paths
}

// sourceEndings are those of the files that the go command builds.
var sourceEndings = strings.Fields(".go .c .cc .cpp .cxx .m .f .F .f90 .for .s .S .sx .swig .swigcxx")

// IsSource reports whether the go command may build a file of this name.
func IsSource(name string) bool {
	return slices.Contains(sourceEndings, path.Ext(name)) && !strings.ContainsAny(name[:1], "._")
}
