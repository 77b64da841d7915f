//go:build sema_peer && sema_peer_native

package peers

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The direct route on the host, which also has the peers SEMA_PEER_MUSL and SEMA_PEER_PYTHON.

func TestPeerPython(t *testing.T) {
	python := startPeer(t, "SEMA_PEER_PYTHON")
	e, err := sema.OpenNamed(python.greeting)
	sematest.Must(t, err)
	python.exchangeWith(e)
	sematest.Must(t, e.Close())
}

// wantRefusal requires ErrMismatch and the given words, with the file left as it was.
func wantRefusal(t *testing.T, file, says string, open func() (*sema.External, error)) {
	t.Helper()
	before, err := os.ReadFile(file)
	sematest.Must(t, err)
	_, err = open()
	sematest.WantErr(t, says, err, sema.ErrMismatch)
	if err != nil && !strings.Contains(err.Error(), says) {
		t.Errorf("the error %q lacks %q", err, says)
	}
	if after, err := os.ReadFile(file); err != nil || !bytes.Equal(after, before) {
		t.Errorf("%s: the file was changed or removed (%v)", says, err)
	}
}

func TestPeerRefusesUnmarkedMemory(t *testing.T) {
	p := newPlace(t, "unnamed")
	wantRefusal(t, p.name, "sem_init has not run", p.open)
	p.mem[0], p.mem[4] = 2, 128 // This is a little-endian 32-bit glibc's, with a count of 1.
	wantRefusal(t, p.name, "32-bit", p.open)
	startPeer(t, "SEMA_PEER", "unnamed", p.name, "private")
	wantRefusal(t, p.name, "pshared of 0", p.open)
	startPeer(t, "SEMA_PEER", "unnamed", p.name, "create")
	wantRefusal(t, p.name, "has 31 bytes", func() (*sema.External, error) { return sema.OpenUnnamed(p.mem[:31]) })
	wantRefusal(t, p.name, "aligned to 8", func() (*sema.External, error) { return sema.OpenUnnamed(p.mem[4:]) })
	p.mustOpen(t)
}

func TestPeerRefusesMusl(t *testing.T) {
	p := newPlace(t, "unnamed")
	startPeer(t, "SEMA_PEER_MUSL", "unnamed", p.name, "create")
	wantRefusal(t, p.name, "--interop=libc", p.open)

	p = newPlace(t, "named")
	startPeer(t, "SEMA_PEER_MUSL", "named", p.name, "create")
	file := "/dev/shm" + p.name
	wantRefusal(t, file, "musl", p.open)
	wantRefusal(t, file, "musl", func() (*sema.External, error) { return p.create(0) })
	wantRefusal(t, file, "musl", func() (*sema.External, error) { return nil, sema.RemoveNamed(p.name) })

	// Shared memory often has the same name as its semaphore.
	sematest.Must(t, os.Truncate(file, 4096))
	p.mustCreate(t, 0)
	sematest.Must(t, os.Remove(file))
}

func TestPeerRefusesOtherFiles(t *testing.T) {
	p := newPlace(t, "named")
	file := "/dev/shm/sem." + p.name[1:]
	for size, says := range map[int]string{0: "has 0 bytes", 16: "has 16 bytes", 32: "not marked", 33: "has 33 bytes"} {
		sematest.Must(t, os.WriteFile(file, make([]byte, size), 0o600))
		wantRefusal(t, file, says, p.open)
	}
}

func TestPeerLeavesOneFile(t *testing.T) {
	p := newPlace(t, "named")
	e, err := sema.CreateNamed(p.name, 0, 0o666)
	sematest.Must(t, err)
	sematest.Must(t, e.Close())
	_, err = p.create(0)
	sematest.WantErr(t, "second CreateNamed", err, fs.ErrExist)
	files, err := filepath.Glob("/dev/shm/*")
	if err != nil || len(files) != 1 {
		t.Fatalf("found %v, %v, want one file", files, err)
	}
	if info, err := os.Stat(files[0]); err != nil || info.Mode() != 0o666 {
		t.Errorf("got %v, %v, want mode 0666 whatever the umask", info, err)
	}
}
