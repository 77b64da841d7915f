package typecheck

import (
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// Selected returns those of the named files that are in dir itself, and that Go's own rules pick for a port.
func Selected(dir string, names []string, p port.Port, cgo bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		match, _ := toolchain.BuildContext(p, cgo).MatchFile(dir, name) // A file that cannot be read is not picked.
		return !match || strings.Contains(name, "/")
	})
}

// cgoOnly returns the files that only a build with cgo has.
func cgoOnly(dir string, p port.Port) (files []string) {
	// Errors are left for the type check to report, with their positions.
	on, _ := toolchain.BuildContext(p, true).ImportDir(dir, 0)
	off, _ := toolchain.BuildContext(p, false).ImportDir(dir, 0)
	for _, name := range slices.Concat(on.GoFiles, on.CgoFiles) {
		if !slices.Contains(off.GoFiles, name) {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files
}
