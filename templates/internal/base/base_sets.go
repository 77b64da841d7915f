package base

import (
	"context"
	"fmt"
	"io/fs"
)

// A Config describes a new set.
type Config struct {
	Len   int
	Value int
	Mode  fs.FileMode
}

// WithDefaults fills in the fields that are zero, and checks them all.
func (c Config) WithDefaults(maxValue int) (Config, error) {
	if c.Len == 0 {
		c.Len = 1
	}
	switch {
	case c.Len < 0 || c.Len > MaxLen:
		return c, fmt.Errorf("%w: Len %d is not between 0 and MaxLen (%d)", fs.ErrInvalid, c.Len, MaxLen)
	case c.Value < 0:
		return c, fmt.Errorf("%w: Value %d is negative", fs.ErrInvalid, c.Value)
	case c.Value > maxValue:
		return c, fmt.Errorf("%w: Value %d: %w (%d)", fs.ErrInvalid, c.Value, ErrOverflow, maxValue)
	}
	mode, err := CheckMode(c.Mode)
	c.Mode = mode
	return c, err
}

// Sets opens and removes the sets of one back end. A Config must have been checked.
type Sets interface {
	Create(path string, c Config) (Set, error)
	Open(path string) (Set, error)
	OpenOrCreate(path string, c Config) (Set, error)
	Remove(path string) error
}

// A Set is what the API's type of that name wraps.
type Set interface {
	Len() int
	At(i int) Semaphore
	Close() error
	Forget() // is Close, for a set that the program has dropped
}

// A Semaphore is what the API's type of that name wraps.
type Semaphore interface {
	Wait(ctx context.Context) error
	TryWait() (bool, error)
	Post() error
	Reset() error
	Value() (int, error)
	Identity() Identity
}

// An Identity is the system's name for a semaphore.
type Identity struct {
	Name   string
	ID     int
	Index  int
	Offset int64
}
