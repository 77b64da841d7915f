// Package app is what each semaconf command does, a file for each.
// Package main only turns the command line into calls to it.
package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/semaconf/semaconf/internal/dirlock"
	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/output"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/render"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/text"
)

// An App runs commands.
type App struct {
	Console *text.Console
	Dir     string // of the generated package
}

// A No is the error for a command that worked, and whose answer is no.
type No struct{ Reason string }

func (n *No) Error() string { return n.Reason }

func no(format string, args ...any) error { return &No{fmt.Sprintf(format, args...)} }

// load reads the settings and the lock.
func (a *App) load() (*settings.Settings, *lock.Lock, error) {
	if info, err := os.Stat(a.Dir); err == nil && !info.IsDir() {
		return nil, nil, fmt.Errorf("--out %s is not a folder", a.Dir)
	}
	s, settingsErr := settings.Load(a.Dir)
	l, lockErr := lock.Load(a.Dir)
	return s, l, errors.Join(settingsErr, lockErr)
}

// loadAsGenerated is load, with the flags that the output was generated with.
func (a *App) loadAsGenerated() (*settings.Settings, *lock.Lock, error) {
	if _, err := os.Stat(a.Dir); err != nil {
		return nil, nil, fmt.Errorf("--out: %w", err)
	}
	s, l, err := a.load()
	if err != nil {
		return nil, nil, err
	}
	if err := s.SetFlags(l.Flags); err != nil {
		return nil, nil, fmt.Errorf("%s records flags that no longer hold; run `semaconf generate`:\n%w", filepath.Join(a.Dir, lock.FileName), err)
	}
	return s, l, nil
}

// withFolder runs fn while no other semaconf can write to the folder.
// It makes the folder if need be, and takes it away again if fn leaves it empty.
func (a *App) withFolder(ctx context.Context, fn func() error) error {
	var made []string
	for dir := filepath.Clean(a.Dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			made = append(made, dir)
		}
	}
	defer func() {
		for _, dir := range made {
			_ = os.Remove(dir) // which fails if it holds anything
		}
	}()
	if err := os.MkdirAll(a.Dir, 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	unlock, err := dirlock.Lock(ctx, a.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	return fn()
}

// updateLock lets change edit the lock, and saves it if that altered it.
func (a *App) updateLock(ctx context.Context, change func(*lock.Lock) error) error {
	return a.withFolder(ctx, func() error {
		l, err := lock.Load(a.Dir)
		if err != nil {
			return err
		}
		before := string(l.Encode())
		if err := change(l); err != nil {
			return err
		}
		path := filepath.Join(a.Dir, lock.FileName)
		if string(l.Encode()) == before {
			a.Console.Notef("%s is unchanged", path)
			return nil
		}
		changes, err := output.Changes(a.Dir, []render.File{{Name: lock.FileName, Data: l.Encode()}}, false)
		if err == nil {
			err = output.Apply(a.Dir, changes)
		}
		if err == nil {
			a.Console.Notef("wrote %s; to bring the package up to date, run: %s", path, a.command("generate", l.Flags.Args()...))
		}
		return err
	})
}

// command spells out a command for this folder, ready to paste.
func (a *App) command(name string, args ...string) string {
	words := []string{"semaconf", name}
	if filepath.Clean(a.Dir) != "." {
		args = append([]string{"--out=" + a.Dir}, args...)
	}
	for _, arg := range args {
		words = append(words, text.Shell(arg))
	}
	return strings.Join(words, " ")
}

// ports returns those that the lists of a --target flag match.
func ports(s *settings.Settings, lists ...string) ([]port.Port, error) {
	targets, err := s.ParseTargets(lists...)
	if err != nil {
		return nil, err
	}
	return s.Select(targets), nil
}

// onePort returns the port that word names.
func onePort(s *settings.Settings, word string) (port.Port, error) {
	matched, err := ports(s, word)
	if err != nil {
		return port.Port{}, err
	}
	if len(matched) != 1 {
		return port.Port{}, fmt.Errorf("%q matches %d ports; name one, such as %s", word, len(matched), matched[0])
	}
	return matched[0], nil
}
