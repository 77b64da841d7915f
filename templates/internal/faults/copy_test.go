//go:build linux && sema_faults

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// These tests are about copying and moving the file of a set whose semaphores are outside it.

// A set's trailer is as docs/formats.md gives it.
const (
	trailerSize   = 24
	deviceFromEnd = 16
)

// withoutTrailer returns the content for a copy of a set's file that passes for the original.
func withoutTrailer(content string) string {
	if sema.Kind == "unnamed" {
		return content
	}
	return content[:len(content)-trailerSize]
}

func testCopies(t *testing.T) {
	for name, test := range map[string]func(t *testing.T, path string){
		"Remove":        testRemovingACopy,
		"OpenOrCreate":  testReplacingACopy,
		"many-openers":  testManyOpenACopy,
		"moved":         testMovedSet,
		"no-trailer":    testSetWithNoTrailer,
		"second-device": testSetOnASecondDevice,
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Isolate(t, func(t *testing.T) {
				path := filepath.Join(sweptFolder(t), "set")
				set, err := sema.Create(path, sema.Config{Value: 3})
				sematest.Must(t, err)
				sematest.Must(t, set.Close())
				test(t, path)
			})
		})
	}
}

// copyFolder returns the path of the set's file in a copy of its folder.
func copyFolder(t *testing.T, path string) string {
	to := sweptFolder(t)
	testenv.Shell{T: t}.Run("cp", "-r", filepath.Dir(path)+"/.", to)
	return filepath.Join(to, filepath.Base(path))
}

func wantCountAt(t *testing.T, path string, want int) {
	t.Helper()
	set, err := sema.Open(path)
	sematest.Must(t, err)
	n, err := set.At(0).Value()
	sematest.Must(t, errors.Join(err, set.Close()))
	if n != want {
		t.Errorf("%s has a count of %d, want %d", path, n, want)
	}
}

func testRemovingACopy(t *testing.T, path string) {
	copied := copyFolder(t, path)
	sematest.Must(t, sema.Remove(copied))
	_, err := os.Stat(copied)
	sematest.WantErr(t, "Stat of the copy", err, os.ErrNotExist)
	wantCountAt(t, path, 3)
}

func testReplacingACopy(t *testing.T, path string) {
	copied := copyFolder(t, path)
	set, err := sema.OpenOrCreate(copied, sema.Config{Value: 7})
	sematest.Must(t, err)
	sematest.Must(t, set.Close())
	wantCountAt(t, copied, 7)
	wantCountAt(t, path, 3)
}

// One opener must not take another, which is only looking, for a user of the copy.
func testManyOpenACopy(t *testing.T, path string) {
	copied := copyFolder(t, path)
	var openers sync.WaitGroup
	for range 4 {
		openers.Go(func() {
			for i := 0; i < 2000 && !t.Failed(); i++ {
				set, err := sema.Open(copied)
				if err == nil {
					err = set.Close()
				}
				if !errors.Is(err, sema.ErrRemoved) || !strings.Contains(err.Error(), "it is a copy") {
					t.Errorf("Open of a copy returned %v", err)
				}
			}
		})
	}
	openers.Wait()
}

// In this test and the next, Isolate reports the semaphores if Remove spares them.
func testMovedSet(t *testing.T, path string) {
	moved := filepath.Join(sweptFolder(t), "moved")
	sematest.Must(t, os.Rename(path, moved))
	wantCountAt(t, moved, 3)
	sematest.Must(t, sema.Remove(moved))
}

func testSetWithNoTrailer(t *testing.T, path string) {
	content := testenv.Read(t, path)
	end := len(content) - trailerSize
	testenv.Contains(t, content[end:], "SEMAFILE")
	sematest.Must(t, os.Truncate(path, int64(end)))
	wantCountAt(t, path, 3)
	sematest.Must(t, sema.Remove(path))
}

// With the same inode on another device, the file may be the original behind a stacked mount, or a copy.
func testSetOnASecondDevice(t *testing.T, path string) {
	original := testenv.Read(t, path)
	changed := []byte(original)
	changed[len(changed)-deviceFromEnd]++
	sematest.Must(t, os.Link(path, path+".kept"))
	testenv.Write(t, path, string(changed))
	wantCountAt(t, path, 3)

	sematest.Must(t, sema.Remove(path))
	testenv.Write(t, path+".kept", original) // This clears the dead flag too.
	wantCountAt(t, path+".kept", 3)
}
