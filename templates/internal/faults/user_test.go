//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

const nobody = 65534

// withSharedFolder runs body with a folder like /tmp.
func withSharedFolder(t *testing.T, body func(t *testing.T, dir string)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.NeedRoot(t)
		dir, err := os.MkdirTemp("", "shared")
		sematest.Must(t, errors.Join(err, os.Chmod(dir, 0o777|os.ModeSticky)))
		t.Cleanup(func() { sematest.Must(t, os.RemoveAll(dir)) })
		body(t, dir)
	})
}

// asNobody prints whether a post was refused, and then whether Remove was.
var asNobody = sematest.NewRole("nobody", func(path string, _ int) error {
	if err := becomeNobody(); err != nil {
		return err
	}
	set, err := sema.OpenOrCreate(path, sema.Config{})
	if err == nil {
		err = set.At(0).Post()
	}
	fmt.Println(errors.Is(err, fs.ErrPermission), errors.Is(sema.Remove(path), fs.ErrPermission))
	return nil
})

func TestModeDecidesWhoGetsIn(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		syscall.Umask(0o077)
		for mode, want := range map[fs.FileMode]string{0: "true true 0", 0o660: "true true 0", 0o666: "false true 1"} {
			path := filepath.Join(dir, "set")
			set, err := sema.Create(path, sema.Config{Mode: mode})
			sematest.Must(t, err)
			other := sematest.StartChild(t, asNobody, path, 0)
			if got := fmt.Sprint(other.Line(), " ", drain(t, set.At(0))); got != want {
				t.Errorf("Mode %#o: post refused, Remove refused and count are %q, want %q", mode, got, want)
			}
			other.Finish()
			sematest.Must(t, errors.Join(sema.Remove(path), set.Close()))
		}
	})
}

func TestForgedFileCannotReachAnotherSet(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		victim, victimPath := newTestSet(t, sema.Config{Value: 1})
		original := []byte(withoutTrailer(testenv.Read(t, victimPath)))
		for _, claimedOwner := range []uint32{0, nobody} {
			header := inside(victim).File.Header
			header.Maker = claimedOwner
			forged := testenv.Write(t, filepath.Join(dir, "forged"), string(append(header.Encode(), original[file.HeaderSize:]...)))
			sematest.Must(t, os.Chown(forged, nobody, nobody))

			_, err := sema.OpenOrCreate(forged, sema.Config{})
			sematest.WantErr(t, "OpenOrCreate", err, fs.ErrPermission)
			if set, err := sema.Open(forged); err == nil {
				sematest.Must(t, errors.Join(set.At(0).Reset(), set.Close()))
			}
			_ = sema.Remove(forged) // Root is allowed to delete the forged file.

			again, err := sema.Open(victimPath)
			sematest.Must(t, err)
			if n, err := again.At(0).Value(); n != 1 || err != nil {
				t.Fatalf("the victim's count is %d, %v, want 1", n, err)
			}
			sematest.Must(t, errors.Join(again.Close(), os.RemoveAll(forged)))
		}
	})
}

func TestPlantedLockAndDraft(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		wait.Patience = sematest.Brief
		stem := hiddenStem(dir)
		victim := testenv.Write(t, filepath.Join(dir, "victim"), "precious")
		for _, planted := range []string{stem + ".lock", stem + ".new"} {
			for _, plant := range []func() error{
				func() error { return errors.Join(os.Symlink(victim, planted), os.Lchown(planted, nobody, nobody)) },
				func() error { return os.Chown(testenv.Write(t, planted, ""), nobody, nobody) },
				func() error { return errors.Join(syscall.Mkfifo(planted, 0o666), os.Chown(planted, nobody, nobody)) },
			} {
				sematest.Must(t, plant())
				_, err := sema.OpenOrCreate(filepath.Join(dir, "set"), sema.Config{})
				testenv.Contains(t, fmt.Sprint(err), planted, "delete it")
				testenv.Contains(t, testenv.Read(t, victim), "precious")
				sematest.Must(t, os.Remove(planted))
			}
		}
	})
}
