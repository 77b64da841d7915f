//go:build unix || windows

// Package operator does the work of "semaconf inspect" and "semaconf remove". It opens and
// removes a set with the same code that programs use on it. For a set that a C program
// made, the files called cset take the same steps as templates/c/sema_impl.c.
package operator

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/pool"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// An Operator is the back ends that a program has built in.
// For a set of any other, it does what it can from the file alone.
type Operator []program.Build

// find returns the back end that made the file, or nil.
func (o Operator) find(f *file.File) *program.Build {
	if i := slices.IndexFunc(o, func(b program.Build) bool { return b.ABI() == f.ABI() }); i >= 0 {
		return &o[i]
	}
	return nil
}

// Inspect describes the set or pool at path.
func (o Operator) Inspect(path string, asJSON bool) (string, error) {
	d, err := o.describe(path)
	switch {
	case err != nil:
		return "", err
	case asJSON:
		return text.JSON(d), nil
	}
	return d.text(), nil
}

// Remove removes a pool, or a set of any back end or C program.
func (o Operator) Remove(path string) error {
	if name := cFileAt(path); name != "" {
		return base.PathError("semaphore remove", path, o.removeC(path, name))
	}
	f, err := file.Read(set.Noun, path, os.O_RDONLY)
	if err != nil && len(o) > 0 { // A back end can clear what a killed creator left there.
		err = o[0].Remove(path)
	} else if err == nil {
		b, abi, isPool := o.find(f), f.ABI(), f.Kind() == "pool"
		f.Release()
		switch {
		case isPool:
			return o.removePool(path)
		case b != nil:
			err = b.Remove(path)
		default:
			err = removeOther(path, abi)
		}
	}
	return base.PathError("semaphore remove", path, err)
}

// removePool names the holders of a pool that is busy.
func (o Operator) removePool(path string) error {
	var b program.Build
	if len(o) > 0 {
		b = o[0]
	}
	err := pool.Opener{Path: path, Futex: b.PoolFutex}.Remove()
	if errors.Is(err, pool.ErrBusy) {
		if d, _ := o.describe(path); d != nil && d.PoolDescription != nil && len(d.Holders) > 0 {
			return fmt.Errorf("%w, by %s", err, holderNames(d.Holders))
		}
	}
	return err
}
