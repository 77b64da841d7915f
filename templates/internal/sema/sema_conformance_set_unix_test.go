//go:build unix

package sema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

func TestSemaMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	for asked, want := range map[fs.FileMode]fs.FileMode{0: 0o600, 0o666: 0o666} {
		_, path := newSemTestSet(t, Config{Mode: asked})
		info, err := os.Stat(path)
		sematest.Must(t, err)
		if info.Mode() != want {
			t.Errorf("Mode %#o gave %v, want %v", asked, info.Mode(), want)
		}
	}
}

func TestSemaPlantedPaths(t *testing.T) {
	set, victim := newSemTestSet(t, Config{})
	dir := sematest.TempDir(t)
	link, dangling, unborn := filepath.Join(dir, "link"), filepath.Join(dir, "dangling"), filepath.Join(dir, "unborn")
	sematest.Must(t, errors.Join(os.Symlink(victim, link), os.Symlink(unborn, dangling)))
	for _, path := range []string{link, dangling, dir} {
		_, err := OpenOrCreate(path, Config{})
		sematest.WantErr(t, "OpenOrCreate "+path, err, ErrMismatch)
		_, err = Create(path, Config{})
		sematest.WantErr(t, "Create "+path, err, fs.ErrExist)
		sematest.WantErr(t, "Remove "+path, Remove(path), ErrMismatch)
	}
	sematest.Must(t, set.At(0).Post())
	_, err := os.Lstat(unborn)
	sematest.WantErr(t, "the dangling link's target", err, fs.ErrNotExist)
}

var semRunOutOfFiles = sematest.NewRole("no-files", func(path string, _ int) error {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		return err
	}
	var held []*os.File
	for f, err := os.Open(os.DevNull); err == nil; f, err = os.Open(os.DevNull) {
		held = append(held, f)
	}
	// Create is made to fail at each descriptor that it needs in turn, until it has them all.
	for i, f := range held {
		_, err := Create(path, Config{})
		if err == nil && i > 0 {
			return nil
		}
		if !errors.Is(err, ErrExhausted) || !errors.Is(err, syscall.EMFILE) {
			return fmt.Errorf("with %d descriptors: got error %w, want ErrExhausted and EMFILE", i, err)
		}
		_ = f.Close()
	}
	return errors.New("never had enough descriptors")
})

func TestSemaExhausted(t *testing.T) {
	path := filepath.Join(sematest.TempDir(t), "set")
	sematest.StartChild(t, semRunOutOfFiles, path, 0).Finish()
	sematest.Must(t, Remove(path))
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("files left behind: %v", left)
	}
}

// interruptSemThreads signals the process, or where it can, each of its threads.
var interruptSemThreads = func() { _ = syscall.Kill(os.Getpid(), syscall.SIGURG) }

func TestSemaInterrupted(t *testing.T) {
	set, _ := newSemTestSet(t, Config{Len: 2})
	posted := startSemWaiters(sematest.Context(t), t, set.At(0), 1)
	ctx, cancel := context.WithTimeout(context.Background(), 10*sematest.Brief)
	defer cancel()
	timed := make(chan error, 1)
	go func() { timed <- set.At(1).Wait(ctx) }()

	// If each signal started the deadline afresh, this wait would never end.
	for giveUp := time.Now().Add(sematest.Ample); len(timed) == 0 && time.Now().Before(giveUp); {
		interruptSemThreads()
		time.Sleep(time.Millisecond)
	}
	if len(timed) == 0 || len(posted) != 0 {
		t.Fatalf("%d waits timed out and %d others ended, want 1 and 0", len(timed), len(posted))
	}
	sematest.WantErr(t, "interrupted Wait", <-timed, context.DeadlineExceeded)
	sematest.Must(t, set.At(0).Post())
	sematest.Must(t, <-posted)
}
