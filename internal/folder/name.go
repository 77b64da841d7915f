package folder

import (
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// PackageName returns the name for the package in dir. The user's own files
// decide first, then the --package flag, the name last used, and the folder's name.
func PackageName(dir, flag, last string) (string, error) {
	switch flag, declared := strings.TrimSpace(flag), declaredNames(dir); {
	case flag != "" && !isPackageName(flag):
		return "", fmt.Errorf("--package: %q is not a valid Go package name", text.Clip(flag, 60))
	case unusableNames[flag] != "" && !slices.Contains(declared, flag):
		return "", fmt.Errorf("--package: %s; choose another name", unusableNames[flag])
	case flag == "" && len(declared) > 1:
		return "", fmt.Errorf("cannot tell the package in %s, whose files declare %s; name it with --package", dir, strings.Join(declared, " and "))
	case len(declared) != 1 && unusableNames[last] != "":
		return cmp.Or(flag, nameFromDir(dir)), nil
	case len(declared) != 1:
		return cmp.Or(flag, last, nameFromDir(dir)), nil
	case flag != "" && flag != declared[0]:
		return "", fmt.Errorf("--package is %s, but the Go files in %s are package %s", flag, dir, declared[0])
	default:
		return declared[0], nil
	}
}

// declaredNames returns the package names in the user's files. Files that build
// on this machine count first, then those for other ports, then tests. Generated
// files never count, since they may be stale or damaged.
func declaredNames(dir string) []string {
	var here, elsewhere, inTests []string
	for _, name := range userFiles(dir) {
		head, _ := config.ReadHead(filepath.Join(dir, name)) // A file that cannot be read declares nothing.
		f, _ := parser.ParseFile(token.NewFileSet(), name, string(head), parser.PackageClauseOnly)
		if f == nil || !isPackageName(f.Name.Name) || f.Name.Name == "documentation" || ignored.Match(head[:f.Package]) {
			continue
		}
		if strings.HasSuffix(name, "_test.go") {
			inTests = append(inTests, strings.TrimSuffix(f.Name.Name, "_test"))
		} else if match, _ := toolchain.BuildContext(port.Host(), true).MatchFile(dir, name); match {
			here = append(here, f.Name.Name)
		} else {
			elsewhere = append(elsewhere, f.Name.Name)
		}
	}
	for _, names := range [][]string{here, elsewhere, inTests} {
		if slices.Sort(names); len(names) > 0 {
			return slices.Compact(names)
		}
	}
	return nil
}

// userFiles lists the Go files in dir that semaconf did not write.
func userFiles(dir string) (names []string) {
	ours := generated(dir, false)
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.ContainsAny(name[:1], "._") && !slices.Contains(ours, name) {
			names = append(names, name)
		}
	}
	return names
}

var ignored = regexp.MustCompile(`(?m)^//(go:build| \+build) ignore\s*$`)

var (
	majorVersion = regexp.MustCompile(`^v[0-9]+$`)
	notInName    = regexp.MustCompile(`[^\pL\p{Nd}_]`)
)

// nameFromDir returns a package name for a folder that has no Go files yet.
func nameFromDir(dir string) string {
	dir = Absolute(dir)
	if majorVersion.MatchString(filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	name := notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "")
	if !isPackageName(name) || unusableNames[name] != "" || name == "main" { // Package main would need a func main.
		return "sema"
	}
	return name
}

// unusableNames gives the reason why each of these valid names will not do.
var unusableNames = map[string]string{
	"init":          "a package called init cannot be imported under that name",
	"documentation": "the go command ignores files of package documentation",
}

func isPackageName(name string) bool { return token.IsIdentifier(name) && name != "_" }
