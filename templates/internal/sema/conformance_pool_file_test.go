//go:build sema && sema_permits

package sema

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// The tests in this part of the suite are about a pool's file.

func semWantFiles(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	semMust(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestSemaPoolIsOneFile(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	permit := semTake(t, pool)
	waiter := startSemChild(t, semHolder, path, 0)
	semWantStatus(t, pool, PoolStatus{Size: 1, Held: 1, Waiting: 1})
	semWantFiles(t, filepath.Dir(path), "pool")
	semMust(t, permit.Release())
	waiter.line()
	waiter.finish()
	semMust(t, errors.Join(pool.Close(), os.Rename(path, path+".new"), RemovePool(path+".new")))
	semWantFiles(t, filepath.Dir(path), "")
}

var semSetWords = regexp.MustCompile(`(?i)semaphore|\bsets?\b|\bCreate\b`)

// semWantPoolError requires an error of the given kind whose cause does not mistake a pool for a set.
func semWantPoolError(t *testing.T, what string, err, want error) {
	t.Helper()
	var failure *fs.PathError
	if !errors.Is(err, want) || !errors.As(err, &failure) {
		t.Fatalf("%s: got error %v, want %v and the path", what, err, want)
	}
	text := strings.ReplaceAll(err.Error(), failure.Path, "PATH")
	if !strings.Contains(text, "pool") || semSetWords.MatchString(text) {
		t.Errorf("%s: %q should speak of pools alone", what, text)
	}
}

func TestSemaPoolErrorsSpeakOfPools(t *testing.T) {
	for what, content := range map[string]string{"an empty file": "", "a foreign file": strings.Repeat("text\n", 100)} {
		path := filepath.Join(semTempDir(t), "file")
		semMust(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := OpenPool(path)
		semWantPoolError(t, "opening "+what, err, ErrMismatch)
		_, err = OpenOrCreatePool(path, PoolConfig{})
		semWantPoolError(t, "creating over "+what, err, ErrMismatch)
		semWantPoolError(t, "removing "+what, RemovePool(path), ErrMismatch)
	}
	pool, path := newSemTestPool(t, 1)
	_, err := pool.TryAcquireN(2)
	semWantPoolError(t, "too many permits", err, ErrExhausted)
	semMust(t, RemovePool(path))
	_, err = pool.TryAcquire()
	semWantPoolError(t, "a removed pool", err, ErrRemoved)
}

func TestSemaPoolExecOfNoProgram(t *testing.T) {
	pool, path := newSemTestPool(t, 1)
	want := fs.ErrNotExist
	if runtime.GOOS == "windows" {
		want = errors.ErrUnsupported
	}
	permit := semTake(t, pool)
	semWantErr(t, "Exec", pool.Exec(path+".absent", []string{"absent"}, nil), want)
	semMust(t, permit.Release())
}
