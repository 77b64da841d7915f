package gen

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// otherSources are the endings of the files beside Go's that the go command builds.
var otherSources = strings.Fields(".c .cc .cpp .cxx .m .f .F .f90 .for .s .S .sx .swig .swigcxx")

// HasOwnCode reports whether the package called pkg has more in dir than what is
// generated. A file that has only comments and the package's clause does not count.
func HasOwnCode(dir, pkg string) bool {
	hasCode := func(name string) bool {
		f, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		return err != nil || len(f.Decls) > 0 || f.Name.Name != pkg
	}
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	return slices.ContainsFunc(userFiles(dir), hasCode) ||
		slices.ContainsFunc(entries, func(e os.DirEntry) bool { return slices.Contains(otherSources, filepath.Ext(e.Name())) })
}
