//go:build linux && cgo

package interop

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// The ways to make a semaphore that both sides have open. The program is short-lived,
// so it leaves its mappings for the system to undo.

// startValue is the count of each new semaphore.
const startValue = 2

// check tries each kind, made by each side. A sleeper gets the given patience.
func check(name string, patience time.Duration) error {
	say("step", "layout")
	if err := compareLayouts(); err != nil {
		return err
	}
	for _, way := range []struct {
		step string
		open func(name string) (pair, error)
	}{
		{"unnamed-by-c", unnamedByC}, {"unnamed-by-go", unnamedByGo}, {"named-by-c", namedByC}, {"named-by-go", namedByGo},
	} {
		say("step", way.step)
		p, err := way.open(name)
		if err != nil {
			return err
		}
		if err := p.exercise(patience); err != nil {
			return err
		}
	}
	return nil
}

// mapTwice returns one page of zeros at two addresses.
func mapTwice() (forGo, forC []byte, err error) {
	file, err := os.CreateTemp("", "semaconf-interop-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }() // The mappings outlive the descriptor.
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(os.Getpagesize()))); err != nil {
		return nil, nil, err
	}
	mapPage := func() ([]byte, error) {
		mem, err := syscall.Mmap(int(file.Fd()), 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
		return mem, os.NewSyscallError("mmap", err)
	}
	if forGo, err = mapPage(); err == nil {
		forC, err = mapPage()
	}
	return forGo, forC, err
}

// compareLayouts is needed because two sides can wake each other and still disagree on the rest.
func compareLayouts() error {
	const value = 0x01020304 // Each byte shows where it went.
	forGo, forC, err := mapTwice()
	if err != nil {
		return err
	}
	if err := cSemIn(forC).init(value); err != nil {
		return err
	}
	byC := bytes.Clone(forC)
	clear(forC)
	if _, err := route.InitUnnamed(forGo, value); errors.Is(err, errors.ErrUnsupported) {
		return disagreement{err}
	} else if err != nil {
		return err
	}
	if !bytes.Equal(byC, forGo) {
		return disagree("sem_init writes the bytes %x, but InitUnnamed writes %x", bytes.TrimRight(byC, "\x00"), bytes.TrimRight(forGo, "\x00"))
	}
	return nil
}

func unnamedByC(string) (p pair, err error) {
	forGo, forC, err := mapTwice()
	if err != nil {
		return p, err
	}
	p.inC = cSemIn(forC)
	if err := p.inC.init(startValue); err != nil {
		return p, err
	}
	p.inGo, err = route.OpenUnnamed(forGo)
	return p, judgeOpen(err)
}

func unnamedByGo(string) (p pair, err error) {
	forGo, forC, err := mapTwice()
	if err != nil {
		return p, err
	}
	p.inC = cSemIn(forC)
	p.inGo, err = route.InitUnnamed(forGo, startValue)
	return p, err
}

func namedByC(name string) (p pair, err error) {
	if p.inC, err = cOpen(name, os.O_CREATE|os.O_EXCL, startValue); err != nil {
		return p, err
	}
	defer cUnlink(name)
	p.inGo, err = route.OpenNamed(name)
	return p, judgeOpen(err)
}

func namedByGo(name string) (p pair, err error) {
	if p.inGo, err = route.CreateNamed(name, startValue, 0o600); err != nil {
		return p, err
	}
	p.inC, err = cOpen(name, 0, 0)
	return p, errors.Join(judgeOpen(err), route.RemoveNamed(name))
}

// judgeOpen tells a side that does not find or know the other's semaphore from one that lacks resources.
func judgeOpen(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, base.ErrMismatch) || errors.Is(err, syscall.EINVAL) {
		return disagreement{fmt.Errorf("one side cannot open what the other made: %w", err)}
	}
	return err
}
