package testenv

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// This file has what the command's tests share, whether they run it in their own process or in another.

// WriteModule makes root a module called "user", with an empty package "sema".
func WriteModule(t testing.TB, root string) {
	t.Helper()
	Write(t, filepath.Join(root, "go.mod"), "module user\n\ngo 1.26.0\n")
	Write(t, filepath.Join(root, "sema", "doc.go"), "package sema\n")
}

// Files returns the content of each regular file in and below dir, by its slash-separated name from there.
func Files(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = Read(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// WantFiles fails the test unless Files gives want.
func WantFiles(t testing.TB, dir string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, Files(t, dir)); diff != "" {
		t.Errorf("files differ (-want +got):\n%.3000s", diff)
	}
}

// Row returns a target's "KIND VIA EVIDENCE" from the output of "table --format json".
func Row(t testing.TB, output, target string) string {
	t.Helper()
	var table struct {
		Platforms []struct{ Target, Kind, Via, Evidence string }
	}
	Must(t, json.Unmarshal([]byte(output), &table))
	for _, row := range table.Platforms {
		if row.Target == target {
			return row.Kind + " " + row.Via + " " + row.Evidence
		}
	}
	return "not listed"
}

// ResultFile returns a kit's output, with one verdict on the futex back end.
func ResultFile(target, verdict, runner string) string {
	return fmt.Sprintf(`{"type": "semaconf-results", "format": 1, "results": [
		{"target": %q, "kind": "unnamed", "via": "futex", "verdict": %q, "runner": %q}]}`, target, verdict, runner)
}

var colourCode = regexp.MustCompile("\x1b[^m]*m")

// WantNarrow fails the test if a terminal would show a line of output in over 80 columns.
func WantNarrow(t testing.TB, output string) {
	t.Helper()
	for line := range strings.Lines(output) {
		shown := strings.TrimRight(line, "\r\n")
		shown = colourCode.ReplaceAllString(shown[strings.LastIndex(shown, "\r")+1:], "") // A terminal writes over progress.
		if len([]rune(shown)) > 80 {
			t.Errorf("this line is over 80 columns: %s", line)
		}
	}
}
