//go:build sema_peer && sema_peer_native

package peers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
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

// A lateContext is slow to tell of its end: it never calls what context.AfterFunc gives it.
type lateContext struct{ context.Context }

func (lateContext) Value(any) any { return nil }

func (lateContext) AfterFunc(func()) (stop func() bool) { return func() bool { return true } }

// The one post wakes a Go waiter that has been cancelled. Nothing else will wake the C waiter behind it.
func TestPeerWakeUpIsPassedOn(t *testing.T) {
	s := newShared(t, "named")
	ctx, cancel := context.WithCancel(context.Background())
	leaver, behind := s.asleep(1, s.goWaiter(lateContext{ctx})), s.asleep(2, s.cWaiter())
	cancel()
	sematest.Must(t, s.Post())
	wantEnd(t, leaver, context.Canceled)
	wantEnd(t, behind, nil)
}

// musl takes this sem_t for a private one, so its post wakes no other process.
// A poster that is killed half-way leaves the same.
func TestPeerPostThatWakesNoOne(t *testing.T) {
	s := newShared(t, "unnamed")
	done := s.asleep(1, s.goWaiter(context.Background()))
	sematest.Must(t, startPeer(t, "SEMA_PEER_MUSL", s.args...).do("post", 1, 1))
	wantEnd(t, done, nil)
}

func TestPeerMuslWaiter(t *testing.T) {
	p := newPlace(t, "unnamed")
	e := p.mustCreate(t, 0)
	s := sharedAt(t, "unnamed", p, e)
	asleep := s.asleep(1, s.goWaiter(context.Background()))

	musl := exec.Command(os.Getenv("SEMA_PEER_MUSL"), s.args...)
	musl.Stdin = strings.NewReader("wait 1\n")
	sematest.Must(t, musl.Start())
	defer func() { _, _ = musl.Process.Kill(), musl.Wait() }() // Nothing can wake it.
	sematest.Eventually(t, "musl's mark", func() bool { n, err := e.Value(); return n != 0 || err != nil })

	for name, call := range map[string]func() error{
		"Value":   func() error { _, err := e.Value(); return err },
		"TryWait": func() error { _, err := e.TryWait(); return err },
		"Wait":    func() error { return e.Wait(sematest.Context(t)) },
		"Post":    e.Post,
	} {
		sematest.WantErr(t, name, call(), sema.ErrMismatch)
	}
	wantRefusal(t, p.name, "--interop=libc", p.open)
	wantEnd(t, asleep, sema.ErrMismatch)
}

// createInRoot makes a semaphore of each kind under another root, and prints what came of it.
var createInRoot = sematest.NewRole("create-in-root", func(root string, _ int) error {
	if err := syscall.Chroot(root); err != nil {
		return err
	}
	mem := make([]byte, 32)
	_, namedErr := sema.CreateNamed("/made", 1, 0)
	_, unnamedErr := sema.InitUnnamed(mem, 1)
	for _, err := range []error{namedErr, unnamedErr} {
		if err != nil && (!errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "--interop=libc")) {
			return err
		}
	}
	files, err := os.ReadDir("/dev/shm")
	fmt.Println(namedErr == nil, unnamedErr == nil, len(files) > 0, !bytes.Equal(mem, make([]byte, len(mem))))
	return err
})

func TestMain(m *testing.M) {
	sematest.RunRole()
	m.Run()
}

// The peers stand in for each machine's shell, as they name their own loaders.
func TestPeerMuslMachine(t *testing.T) {
	const musl, glibc = "lib/ld-musl-x86_64.so.1", "lib64/ld-linux-x86-64.so.2"
	for name, c := range map[string]struct {
		shell   string
		loaders []string
		creates bool
	}{
		"only musl":               {"SEMA_PEER_MUSL", []string{musl}, false},
		"musl with no shell":      {"", []string{musl}, false},
		"musl with a glibc shim":  {"SEMA_PEER_MUSL", []string{musl, glibc}, false},
		"glibc with musl's tools": {"SEMA_PEER", []string{musl, glibc}, true},
		"no C library":            {"", nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for _, dir := range []string{"bin", "lib", "lib64", "dev/shm"} {
				sematest.Must(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
			}
			for _, loader := range c.loaders {
				sematest.Must(t, os.WriteFile(filepath.Join(root, loader), nil, 0o600))
			}
			if c.shell != "" {
				program, err := os.ReadFile(os.Getenv(c.shell))
				sematest.Must(t, errors.Join(err, os.WriteFile(filepath.Join(root, "bin/sh"), program, 0o600)))
			}
			child := sematest.StartChild(t, createInRoot, root, 0)
			if got, want := child.Line(), fmt.Sprint(c.creates, c.creates, c.creates, c.creates); got != want {
				t.Errorf("CreateNamed worked, InitUnnamed worked, a file was made, the memory was written: got %s, want %s", got, want)
			}
			child.Finish()
		})
	}
}
