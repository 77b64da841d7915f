package cbuild

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratchdir"
)

// A workplace is a temporary folder in which the compiler runs. Flags may read files by
// relative paths, and may write others, such as a link map. So the folder holds a stand-in
// for the caller's, made of links: reading finds the caller's files, and writing leaves none there.
type workplace struct {
	root    string
	current string // the stand-in
	close   func()
}

func (b Build) newWorkplace() (w workplace, err error) {
	if w.root, w.close, err = scratchdir.New(); err != nil {
		return w, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err == nil {
		words := strings.Join(slices.Concat(b.flags, b.libs), " ")
		w.current, err = imitate(here, w.path("folder"), strings.Count(strings.Join(b.CC, " ")+" "+words, ".."), words)
	}
	if err != nil { // Windows may allow no links, and the folder may not be readable.
		w.current = ""
	}
	return w, nil
}

// imitate makes a stand-in for dir at or below base, with one for each of so many folders above it.
func imitate(dir, base string, above int, words string) (standIn string, err error) {
	standIn = base
	if parent := filepath.Dir(dir); above > 0 && parent != dir {
		if standIn, err = imitate(parent, base, above-1, words); err != nil {
			return "", err
		}
		standIn = filepath.Join(standIn, filepath.Base(dir))
		_ = os.RemoveAll(standIn) // If it stays, Mkdir fails.
	}
	entries, err := os.ReadDir(dir)
	if err = errors.Join(err, os.Mkdir(standIn, 0o700)); err != nil {
		return "", err
	}
	for _, entry := range entries {
		from, to := filepath.Join(dir, entry.Name()), filepath.Join(standIn, entry.Name())
		// A file that the flags name may be one that they write, so it is copied.
		if entry.Type().IsRegular() && strings.Contains(words, entry.Name()) && copyFile(from, to) == nil {
			continue
		}
		// So may a file in a folder that they name.
		if entry.IsDir() && strings.Contains(words, entry.Name()+"/") {
			if _, err := imitate(from, to, 0, words); err == nil {
				continue
			}
			_ = os.RemoveAll(to) // If it stays, Symlink fails.
		}
		if err := os.Symlink(from, to); err != nil {
			return "", err
		}
	}
	return standIn, nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o700)
}

func (w workplace) path(name string) string { return filepath.Join(w.root, name) }

// buildLimit is far above a build on a slow machine, but ends a hung one.
const buildLimit = 15 * time.Minute

// run runs a compiler and returns what it prints. If it fails, the error has its own words.
func (w workplace) run(ctx context.Context, words []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = w.current
	cmd.Env = append(cmd.Environ(), "LC_ALL=C", "TMPDIR="+w.root)
	probe.OwnGroup(cmd)
	out, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && len(exit.Stderr) > 0 {
		err = errors.New(strings.ReplaceAll(string(exit.Stderr), w.root+string(filepath.Separator), ""))
	}
	return string(out), err
}
