package pool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// Programs from every later release must agree with these, so they never change.
func TestFormat1(t *testing.T) {
	dir := sematest.TempDir(t)
	path, later := filepath.Join(dir, "pool"), filepath.Join(dir, "later")
	pool, err := Opener{Path: path, Size: 7}.OpenOrCreate()
	sematest.Must(t, err)
	data, err := os.ReadFile(path)
	sematest.Must(t, errors.Join(err, pool.Close()))

	var m memory
	size := *(*uint32)(unsafe.Pointer(&data[file.HeaderSize]))
	abi, order := "pool "+runtime.GOOS+" le", uint16(1)
	if *(*byte)(unsafe.Pointer(&order)) == 0 {
		abi = "pool " + runtime.GOOS + " be"
	}
	got := fmt.Sprintf("%q %d %d %d %d %d %d %d %d %d", data[:16+len(abi)], len(data), size, unsafe.Offsetof(m.largest), unsafe.Offsetof(m.hint),
		unsafe.Offsetof(m.tickets), unsafe.Offsetof(m.entriesUsed), unsafe.Offsetof(m.entries), entryBytes, PermitBytes)
	want := `"SEMACONF\x01\x00\x00\x00\x01\x00\x00\x00` + abi + `" 33024 7 4 8 12 16 128 16777217 16781313`
	if got != want {
		t.Errorf("got\n%s, want\n%s", got, want)
	}

	data[8] = 2
	sematest.Must(t, os.WriteFile(later, data, 0o600))
	if _, err := (Opener{Path: later}).Open(); !strings.Contains(fmt.Sprint(err), "later format version 2") {
		t.Errorf("got error %v, want one about a later format", err)
	}
}
