// Package program describes the programs below it, which semaconf builds from
// the same packages as its output. None of them is part of that output.
package program

import (
	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// A Build is what a plan would select for one port.
type Build struct {
	Kind, Via string
	Backend   set.Backend
	Permits   bool       // the plan has pools
	PoolFutex wait.Futex // nil if their waiters poll
}

// Create makes a set, as the API's function of that name does.
func (b Build) Create(path string, c base.Config) (*set.Set, error) {
	c, err := c.WithDefaults(b.Backend.Traits().MaxValue)
	if err != nil {
		return nil, err
	}
	return concrete(set.Sets{Backend: b.Backend}.Create(path, c))
}

// Open opens a set.
func (b Build) Open(path string) (*set.Set, error) {
	return concrete(set.Sets{Backend: b.Backend}.Open(path))
}

// Remove removes a set.
func (b Build) Remove(path string) error { return set.Sets{Backend: b.Backend}.Remove(path) }

// ABI returns what two builds must agree on to share a set.
func (b Build) ABI() string { return set.New(b.Backend, "", base.Config{}).ABI }

// Bind gives a program's main function its build.
func (b Build) Bind(main func(b Build, selector, args []string)) func(selector, args []string) {
	return func(selector, args []string) { main(b, selector, args) }
}

func concrete(opened base.Set, err error) (*set.Set, error) {
	s, _ := opened.(*set.Set)
	return s, err
}
