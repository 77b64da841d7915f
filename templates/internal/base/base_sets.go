package base

import (
	"context"
	"fmt"
	"io/fs"
)

// A Config describes a new set.
type Config struct {
	Len    int
	Value  int
	Mode   fs.FileMode
	Values []int
}

// ValueAt returns the starting count of semaphore i.
func (c Config) ValueAt(i int) int {
	if len(c.Values) > 0 {
		return c.Values[i]
	}
	return c.Value
}

// WithDefaults fills in the fields that are zero, and checks them all.
func (c Config) WithDefaults(maxValue int) (Config, error) {
	if c.Len == 0 {
		c.Len = len(c.Values)
	}
	if c.Len == 0 {
		c.Len = 1
	}
	switch {
	case c.Len < 0 || c.Len > MaxLen:
		return c, fmt.Errorf("%w: Len %d is not between 0 and MaxLen (%d)", fs.ErrInvalid, c.Len, MaxLen)
	case len(c.Values) > 0 && len(c.Values) != c.Len:
		return c, fmt.Errorf("%w: Len is %d, but Values has %d counts", fs.ErrInvalid, c.Len, len(c.Values))
	case len(c.Values) > 0 && c.Value != 0:
		return c, fmt.Errorf("%w: give Value or Values, not both", fs.ErrInvalid)
	}
	if err := checkValue(c.Value, maxValue); err != nil {
		return c, fmt.Errorf("%w: Value %w", fs.ErrInvalid, err)
	}
	for i, value := range c.Values {
		if err := checkValue(value, maxValue); err != nil {
			return c, fmt.Errorf("%w: Values[%d]: %w", fs.ErrInvalid, i, err)
		}
	}
	mode, err := CheckMode(c.Mode)
	c.Mode = mode
	return c, err
}

func checkValue(value, maxValue int) error {
	if value < 0 {
		return fmt.Errorf("%d is negative", value)
	} else if value > maxValue {
		return fmt.Errorf("%d: %w (%d)", value, ErrOverflow, maxValue)
	}
	return nil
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
