package folder

import (
	"bytes"
	"go/build"
	"os"
	"path/filepath"
	"slices"

	"github.com/semaconf/semaconf/internal/gen"
)

// The go generate command fails if a file that it has listed is gone when it
// comes to read it. A constraint keeps the output's files off that list, but not
// once a merge has left conflict markers in the constraint. Such a file is
// emptied instead, and the next run deletes it.

// UnderGoGenerate reports whether go generate started this program.
func UnderGoGenerate() bool { return os.Getenv("GOFILE") != "" && os.Getenv("GOLINE") != "" }

// Retire returns changes, with no deletion of a file that go generate is yet to read.
// Such a file gets the content retired.
func Retire(dir string, changes []Change, retired []byte) []Change {
	listing := build.Default
	listing.BuildTags = []string{gen.GenerateTag}
	for i, c := range changes {
		if c.New != nil || !UnderGoGenerate() || filepath.Ext(c.Name) != ".go" {
			continue
		}
		if listed, err := listing.MatchFile(filepath.Split(filepath.Join(dir, c.Name))); listed || err != nil {
			changes[i].New = retired
		}
	}
	return changes
}

// Needed returns changes without the deletions of emptied files, which do no harm.
func Needed(changes []Change, retired []byte) []Change {
	return slices.DeleteFunc(changes, func(c Change) bool { return c.New == nil && bytes.Equal(c.Old, retired) })
}
