package e2e

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func architecturePage(t *testing.T) string {
	t.Helper()
	return testenv.Read(t, filepath.Join(testenv.Root(), "docs", "architecture.md"))
}

// checkoutFiles lists the repository's files without git, as a copy of the source may have no history.
func checkoutFiles(t *testing.T) (files []string) {
	t.Helper()
	testenv.Must(t, fs.WalkDir(os.DirFS(testenv.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			files = append(files, name)
		case name == "bin" || name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		return nil
	}))
	return files
}

func TestArchitectureMapsEveryFolder(t *testing.T) {
	_, section, _ := strings.Cut(architecturePage(t), "\n## Map\n")
	section, _, _ = strings.Cut(section, "\n## ")
	mapped := map[string]bool{".": true}
	for _, firstCell := range regexp.MustCompile("(?m)^\\| `[^|]+").FindAllString(section, -1) {
		for _, folder := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(firstCell, -1) {
			mapped[folder[1]] = true
			if _, err := os.Stat(filepath.Join(testenv.Root(), folder[1])); err != nil {
				t.Errorf("the map in docs/architecture.md has %s, which does not exist", folder[1])
			}
		}
	}
	isSource := regexp.MustCompile(`\.(go|c|h|s|sh|ac)$|/CMakeLists\.txt$`).MatchString
	isExempt := regexp.MustCompile(`/testdata/|^generated/internal/`).MatchString
	for _, file := range checkoutFiles(t) {
		if folder := path.Dir(file); isSource(file) && !isExempt(file) && !mapped[folder] {
			t.Errorf("add %s to the map in docs/architecture.md", folder)
			mapped[folder] = true // One report is enough.
		}
	}
}

// The page may give only the end of a file's path, and may use * for part of a name.
// A file that a build makes counts if its pattern, NAME.in, exists.
func TestArchitectureNamesFilesThatExist(t *testing.T) {
	files := checkoutFiles(t)
	named := regexp.MustCompile("`([\\w./*-]+\\.(?:go|c|h|in|sh|m4|txt|yaml|build|work))`").FindAllStringSubmatch(architecturePage(t), -1)
	if len(named) == 0 {
		t.Fatal("docs/architecture.md names no file")
	}
	for _, name := range named {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(name[1]), `\*`, `[^/]*`)
		if !slices.ContainsFunc(files, regexp.MustCompile(`(^|/)`+pattern+`(\.in)?$`).MatchString) {
			t.Errorf("docs/architecture.md names %s, which does not exist", name[1])
		}
	}
}
