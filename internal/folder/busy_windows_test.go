package folder

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestApplyWaitsForAHeldFile(t *testing.T) {
	dir, err := os.MkdirTemp("", "busy") // The os.RemoveAll of t.TempDir fails under wine 8.
	testenv.Must(t, err)
	path := filepath.Join(dir, "held")
	defer func() { _, _ = os.Remove(path), os.Remove(dir) }()
	for _, content := range []string{"replaced", ""} {
		held, err := os.Open(testenv.Write(t, path, "old")) // Go does not share the right to delete.
		testenv.Must(t, err)
		time.AfterFunc(200*time.Millisecond, func() { _ = held.Close() })
		change := Change{Name: "held"}
		if content != "" {
			change.New = []byte(content)
		}
		testenv.Must(t, apply(dir, []Change{change}))
		if got, _ := os.ReadFile(path); string(got) != content {
			t.Errorf("the file holds %q, want %q", got, content)
		}
	}
}
