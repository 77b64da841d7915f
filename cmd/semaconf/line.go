package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
)

// This file reads the plan's flags from a package's go:generate line.

// lineFlags returns the plan's flags of a go:generate line in their plain forms,
// with those that were typed in place of the ones of the same names.
func lineFlags(d folder.Directive, s *config.Settings, typed config.Typed) (config.Flags, error) {
	var o generateOptions
	flags := pflag.NewFlagSet("generate", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.String("out", "", "")
	o.declare(flags)
	err := flags.Parse(d.Args)
	if err == nil && flags.NArg() > 0 {
		err = cmp.Or(o.CheckWords(flags.Args()), fmt.Errorf("unknown argument %q", flags.Arg(0)))
	} else if err == nil {
		o.Flags, err = s.CheckFlags(typed.Over(o.Flags))
	}
	if err != nil {
		return o.Flags, fmt.Errorf("the go:generate line at %s will not work: %w", d, err)
	}
	return o.Flags, nil
}

// planFlags returns the flags for this run: those that were typed, over those of the line if there is one.
func (a *app) planFlags(typed config.Typed) (config.Flags, error) {
	s, _, err := a.load(config.LoadMergedLock)
	if err != nil {
		return config.Flags{}, err
	}
	alone, err := s.CheckFlags(typed.Over(config.Flags{}))
	if d, hasLine := folder.FindDirective(a.dir); hasLine && err == nil {
		return lineFlags(d, s, typed)
	}
	return alone, err
}
