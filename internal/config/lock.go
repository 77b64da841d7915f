package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// LockName names the file, in the output folder, that records flags and probe results.
const LockName = "semaconf.lock"

// Revision numbers the versions of semaconf's output. It must go up in every
// release that changes the output, so that an older semaconf does not undo that.
const Revision = 5

// A Lock is the content of semaconf.lock. The zero value is that of an empty file.
type Lock struct {
	Revision int    // of the output beside semaconf.lock; 0 until something has been generated
	Package  string // empty until something has been generated
	Flags    Flags
	Results  []probe.Result // one at most for each port and back end, sorted
}

// LoadLock reads semaconf.lock in dir. If there is none it returns an empty one.
func LoadLock(dir string) (*Lock, error) { return loadLock(dir, ParseLock) }

// LoadMergedLock is LoadLock, but joins the two sides of a merge conflict if they agree.
func LoadMergedLock(dir string) (*Lock, error) { return loadLock(dir, parseBothSides) }

func loadLock(dir string, parse func(name, content string) (*Lock, error)) (*Lock, error) {
	path := filepath.Join(dir, LockName)
	content, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parse(path, content)
}

// CheckRevision fails if a later semaconf than this one wrote semaconf.lock in dir.
func (l *Lock) CheckRevision(dir string) error {
	if l.Revision > Revision {
		return fmt.Errorf("%s was written by a later semaconf (output revision %d, and this one has %d), so nothing was changed; %w",
			filepath.Join(dir, LockName), l.Revision, Revision, errLater)
	}
	return nil
}

// Find returns the recorded result for a back end on a port.
func (l *Lock) Find(p port.Port, b port.Backend) (probe.Result, bool) {
	i, found := slices.BinarySearchFunc(l.Results, probe.Result{Target: p.String(), Kind: b.Kind, Via: b.Via}, probe.Compare)
	if !found {
		return probe.Result{}, false
	}
	return l.Results[i], true
}

// Record stores r in place of any earlier result, and reports whether it did.
// It passes over an inconclusive result, and an emulated one where there is
// one from a real machine.
func (l *Lock) Record(r probe.Result) bool {
	r = stable(r)
	i, found := slices.BinarySearchFunc(l.Results, r, probe.Compare)
	switch {
	case !r.Verdict.Conclusive(), found && r.Emulated && !l.Results[i].Emulated:
		return false
	case found:
		l.Results[i] = r
	default:
		l.Results = slices.Insert(l.Results, i, r)
	}
	return true
}

// stable returns r as semaconf.lock keeps it. It drops the text, which could name a
// machine, and sets r.Emulated if the runner is a known emulator.
func stable(r probe.Result) probe.Result {
	r.Detail, r.Remedy = "", ""
	r.Emulated = r.Emulated || probe.IsEmulator(r.Runner)
	return r
}
