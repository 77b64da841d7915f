package gen

import (
	"bytes"
	"go/build"
	"os"
	"path/filepath"
	"slices"
)

// The go generate command fails if a file that it has listed is gone when it
// comes to read it. A constraint keeps the output's files off that list, but not
// once a merge has left conflict markers in the constraint. Such a file is
// emptied instead, and the next run deletes it.

// UnderGoGenerate reports whether go generate started this program.
func UnderGoGenerate() bool { return os.Getenv("GOFILE") != "" && os.Getenv("GOLINE") != "" }

// Retire returns changes, with no deletion of a file that go generate is yet to read.
func (l Layout) Retire(dir, pkg string, changes []Change) []Change {
	listing := build.Default
	listing.BuildTags = []string{generating.String()}
	for i, c := range changes {
		if c.New != nil || !UnderGoGenerate() || filepath.Ext(c.Name) != ".go" {
			continue
		}
		if listed, err := listing.MatchFile(filepath.Split(filepath.Join(dir, c.Name))); listed || err != nil {
			changes[i].New = l.retired(pkg)
		}
	}
	return changes
}

// Needed returns changes without the deletions of emptied files, which do no harm.
func (l Layout) Needed(pkg string, changes []Change) []Change {
	return slices.DeleteFunc(changes, func(c Change) bool { return c.New == nil && bytes.Equal(c.Old, l.retired(pkg)) })
}

func (l Layout) retired(pkg string) []byte {
	return []byte(l.settings.Header() + "// " + mark + "\n\n//go:build ignore\n\npackage " + pkg + "\n\n// This file is no longer needed. The next run deletes it.\n")
}
