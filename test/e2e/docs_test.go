package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestDocsNameWhatExists(t *testing.T) {
	var tests strings.Builder
	var pages []string
	testenv.Must(t, filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			tests.WriteString(testenv.Read(t, path))
		} else if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	for _, page := range pages {
		content := testenv.Read(t, page)
		for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(content, -1) {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("%s cites %s, which does not exist", page, name[1])
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^)#]+)#?([^)]*)\)`).FindAllStringSubmatch(content, -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if link[2] != "" && !strings.Contains(strings.NewReplacer(" ", "-", "'", "").Replace(strings.ToLower(testenv.Read(t, target))), "#-"+link[2]) {
				t.Errorf("%s links to %s#%s, which has no such heading", page, link[1], link[2])
			}
		}
	}
}
