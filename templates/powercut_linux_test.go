package templates

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// linkAndCopy stands in for os.Link. The copy is the most that a power cut could
// leave of a file that has just got its name.
const linkAndCopy = `package file

import "os"

func linkAndCopy(draft, path string) error {
	content, err := os.ReadFile(draft)
	if err == nil {
		err = os.WriteFile(path+".cut", content, 0o600)
	}
	if err != nil {
		panic(err)
	}
	return os.Link(draft, path)
}
`

const createSetAndPool = `package main

import (
	"os"

	%q
)

func main() {
	if _, err := sema.Create(os.Args[1]+"/set", sema.Config{Len: 1000, Value: 7}); err != nil {
		panic(err)
	}
	if _, err := sema.OpenOrCreatePool(os.Args[1]+"/pool", sema.PoolConfig{Size: 5}); err != nil {
		panic(err)
	}
}
`

// On Windows and OpenBSD, syncing a file does not flush what was written through
// its mapping. A private mapping behaves so here: nothing written to it reaches the file.
func TestNewFileIsWholeWithoutItsMapping(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := edited(t, "file", edit{"syscall.MAP_SHARED", "syscall.MAP_PRIVATE"}, edit{"os.Link(draft, ", "linkAndCopy(draft, "})
	files["file/link_and_copy.go"] = linkAndCopy
	files["creator/main.go"] = fmt.Sprintf(createSetAndPool, source.Module+"/"+source.Top)
	testenv.Shell{T: t}.Run("go", "run", overlayOf(t, files), "./internal/creator", dir)

	// The offsets are those of docs/formats.md.
	for _, c := range []struct {
		file, what string
		offset     int
		want       uint32
	}{
		{"set", "first count", 128, 7},
		{"set", "last count", 128 + 999*128, 7},
		{"pool", "size", 128, 5},
		{"pool", "largest size", 132, 5},
	} {
		content := []byte(testenv.Read(t, filepath.Join(dir, c.file+".cut")))
		if got := binary.NativeEndian.Uint32(content[c.offset:]); got != c.want {
			t.Errorf("when the %s got its name, its file had %d as the %s, want %d", c.file, got, c.what, c.want)
		}
	}
}
