//go:build linux && sema_faults && sema

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

const nobody = 65534

// withSharedFolder runs body with a folder like /tmp.
func withSharedFolder(t *testing.T, body func(t *testing.T, dir string)) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.NeedRoot(t)
		dir, err := os.MkdirTemp("", "shared")
		semMust(t, errors.Join(err, os.Chmod(dir, 0o777|os.ModeSticky)))
		t.Cleanup(func() { semMust(t, os.RemoveAll(dir)) })
		body(t, dir)
	})
}

// asNobody prints whether a post was refused, and then whether Remove was.
var asNobody = newSemRole("nobody", func(path string, _ int) error {
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
		return err
	}
	set, err := OpenOrCreate(path, Config{})
	if err == nil {
		err = set.At(0).Post()
	}
	fmt.Println(errors.Is(err, fs.ErrPermission), errors.Is(Remove(path), fs.ErrPermission))
	return nil
})

func TestModeDecidesWhoGetsIn(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		syscall.Umask(0o077)
		for mode, want := range map[fs.FileMode]string{0: "true true 0", 0o660: "true true 0", 0o666: "false true 1"} {
			path := filepath.Join(dir, "set")
			set, err := Create(path, Config{Mode: mode})
			semMust(t, err)
			other := startSemChild(t, asNobody, path, 0)
			if got := fmt.Sprint(other.line(), " ", semDrain(t, set.At(0))); got != want {
				t.Errorf("Mode %#o: post refused, Remove refused and count are %q, want %q", mode, got, want)
			}
			other.finish()
			semMust(t, errors.Join(Remove(path), set.Close()))
		}
	})
}

func TestForgedFileCannotReachAnotherSet(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		victim, victimPath := newSemTestSet(t, Config{Value: 1})
		original := []byte(testenv.Read(t, victimPath))
		for _, claimedOwner := range []uint32{0, nobody} {
			header := victim.impl.file.semHeader
			header.Owner = claimedOwner
			forged := testenv.Write(t, filepath.Join(dir, "forged"), string(append(header.encode(), original[semHeaderSize:]...)))
			semMust(t, os.Chown(forged, nobody, nobody))

			_, err := OpenOrCreate(forged, Config{})
			semWantErr(t, "OpenOrCreate", err, fs.ErrPermission)
			if set, err := Open(forged); err == nil {
				semMust(t, errors.Join(set.At(0).Reset(), set.Close()))
			}
			_ = Remove(forged) // Root is allowed to delete the forged file.

			again, err := Open(victimPath)
			semMust(t, err)
			if n, err := again.At(0).Value(); n != 1 || err != nil {
				t.Fatalf("the victim's count is %d, %v, want 1", n, err)
			}
			semMust(t, errors.Join(again.Close(), os.RemoveAll(forged)))
		}
	})
}

func TestPlantedLockAndDraft(t *testing.T) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		semPatience = semBrief
		stem := hiddenStem(dir)
		victim := testenv.Write(t, filepath.Join(dir, "victim"), "precious")
		for _, planted := range []string{stem + ".lock", stem + ".new"} {
			for _, plant := range []func() error{
				func() error { return errors.Join(os.Symlink(victim, planted), os.Lchown(planted, nobody, nobody)) },
				func() error { return os.Chown(testenv.Write(t, planted, ""), nobody, nobody) },
				func() error { return errors.Join(syscall.Mkfifo(planted, 0o666), os.Chown(planted, nobody, nobody)) },
			} {
				semMust(t, plant())
				_, err := OpenOrCreate(filepath.Join(dir, "set"), Config{})
				testenv.Contains(t, fmt.Sprint(err), planted, "delete it")
				testenv.Contains(t, testenv.Read(t, victim), "precious")
				semMust(t, os.Remove(planted))
			}
		}
	})
}
