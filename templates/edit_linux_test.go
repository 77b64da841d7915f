package templates

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// An edit replaces text that must occur once in a package.
type edit struct{ from, to string }

// edited returns the code of the given packages after the edits, by its path under internal/.
// The packages have spaces between them.
func edited(t *testing.T, packages string, edits ...edit) map[string]string {
	files := map[string]string{}
	for pkg := range strings.FieldsSeq(packages) {
		names, err := filepath.Glob(filepath.Join("internal", pkg, "*.go"))
		testenv.Must(t, err)
		for _, name := range names {
			if !strings.HasSuffix(name, "_test.go") {
				files[pkg+"/"+filepath.Base(name)] = testenv.Read(t, name)
			}
		}
	}
	for _, e := range edits {
		found := 0
		for name, code := range files {
			found += strings.Count(code, e.from)
			files[name] = strings.Replace(code, e.from, e.to, 1)
		}
		if found != 1 {
			t.Fatalf("the code of %s has %q %d times, want once", packages, e.from, found)
		}
	}
	return files
}

// overlayOf returns the go command's flag for building with the given files under internal/.
func overlayOf(t *testing.T, files map[string]string) string {
	o := overlay{}
	for name, code := range files {
		o[path.Join(source.Templates, name)] = code
	}
	return o.flag(t)
}

// testWith runs a package's tests with the given files in place of the shipped ones.
// They may fail, so it returns all that they print.
func testWith(t *testing.T, files map[string]string, pkg string, flags ...string) string {
	sh := testenv.Shell{T: t, Env: []string{"TMPDIR=" + t.TempDir()}} // A test that panics leaves its files.
	o := sh.Try(slices.Concat([]string{"go", "test", "-v", "-count=1", "-vet=off", overlayOf(t, files), "./internal/" + pkg}, flags)...)
	return o.Stdout + o.Stderr
}
