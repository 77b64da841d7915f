package typecheck

import (
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/semaconf/semaconf/internal/folder"
)

// HasOwnCode reports whether the package called pkg in dir, or one that is generated below it, has
// more than the generated files. A file that has only comments and pkg's clause does not count.
func HasOwnCode(dir, pkg string, generated []string) bool {
	for _, sub := range foldersOf(generated) {
		entries, _ := os.ReadDir(filepath.Join(dir, sub)) // A folder that is not there has none.
		for _, entry := range entries {
			name := path.Join(sub, entry.Name())
			if !folder.IsSource(entry.Name()) || slices.Contains(generated, name) {
				continue
			}
			f, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
			if err != nil || len(f.Decls) > 0 || f.Name.Name != pkg || sub != "." {
				return true
			}
		}
	}
	return false
}

// foldersOf returns the top folder, and the others that hold the named files.
func foldersOf(names []string) []string {
	folders := []string{"."}
	for _, name := range names {
		folders = append(folders, path.Dir(name))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
