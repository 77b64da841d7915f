// Package lock reads and writes semaconf.lock, which holds the flags that the
// output was generated with and every conclusive probe result.
package lock

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/runner"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/userfile"
)

// FileName is the lock's name in the output folder.
const FileName = "semaconf.lock"

// A Lock is the file's content. The zero value is an empty lock.
type Lock struct {
	Package string // empty until something has been generated
	Flags   settings.Flags
	Results []detect.Result // one at most for each port and back end, sorted
}

// Load reads the lock in dir. If there is none it returns an empty one.
func Load(dir string) (*Lock, error) {
	path := filepath.Join(dir, FileName)
	content, err := userfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return Parse(path, content)
}

// Find returns the recorded result for a back end on a port.
func (l *Lock) Find(p port.Port, b port.Backend) (detect.Result, bool) {
	i, found := slices.BinarySearchFunc(l.Results, detect.Result{Target: p.String(), Kind: b.Kind, Via: b.Via}, results.Compare)
	if !found {
		return detect.Result{}, false
	}
	return l.Results[i], true
}

// Record stores r in place of any earlier result, and reports whether it did.
// It passes over an inconclusive result, and an emulated one where there is
// one from a real machine.
func (l *Lock) Record(r detect.Result) bool {
	r = stable(r)
	i, found := slices.BinarySearchFunc(l.Results, r, results.Compare)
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

// stable drops what may name a machine, and holds a runner to its name.
func stable(r detect.Result) detect.Result {
	r.Detail, r.Remedy = "", ""
	r.Emulated = r.Emulated || runner.IsEmulator(r.Runner)
	return r
}
