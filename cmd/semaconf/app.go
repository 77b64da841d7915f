package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/folder"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/templates"
)

// An app is what the commands share: the console, and the generated package's folder.
type app struct {
	*text.Console
	dir string
}

// shared adapts a command that kits have too.
func (a *app) shared(c kit.Command) *cobra.Command {
	flags := flag.NewFlagSet(c.Use, flag.ContinueOnError)
	run := c.Declare(flags)
	host := kit.Host{
		Console: a.Console, Kit: templates.Linked(false), Probe: probeHost, Workloads: scratch.Workloads,
		Planned: func() (kit.Plan, error) { return a.planFor(port.Host()) },
	}
	cmd := &cobra.Command{
		Use: c.Use, Short: c.Short, Long: c.Long, Example: c.Example,
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), host, args) },
	}
	if !c.TakesArgs() {
		cmd.Args = cobra.NoArgs
	}
	cmd.Flags().AddGoFlagSet(flags)
	return cmd
}

func probeHost(ctx context.Context) ([]probe.Result, error) {
	return scratch.Probe(ctx, port.Host(), scratch.ProbeOptions{})
}

// kitPlan returns what a kit, or a command that kits share, needs to know of a port's plan.
func kitPlan(p port.Port, s *config.Settings, l *config.Lock) kit.Plan {
	c := config.Choose(p, s, l)
	return kit.Plan{Kind: c.Backend.Kind, Order: c.Policy.Allowed(), Link: c.Policy.Link}
}

func (a *app) planFor(p port.Port) (kit.Plan, error) {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return kit.Plan{}, err
	}
	return kitPlan(p, s, l), nil
}

// load reads the settings and semaconf.lock.
func (a *app) load(loadLock func(dir string) (*config.Lock, error)) (*config.Settings, *config.Lock, error) {
	if info, err := os.Stat(a.dir); err == nil && !info.IsDir() {
		return nil, nil, fmt.Errorf("--out %s is not a folder", a.dir)
	}
	s, settingsErr := config.LoadSettings(a.dir)
	l, lockErr := loadLock(a.dir)
	return s, l, errors.Join(settingsErr, lockErr)
}

// loadAsGenerated is load, with the flags that the output was generated with.
func (a *app) loadAsGenerated() (*config.Settings, *config.Lock, error) {
	if _, err := os.Stat(a.dir); err != nil {
		return nil, nil, fmt.Errorf("--out: %w", err)
	}
	s, l, err := a.load(config.LoadLock)
	if err != nil {
		return nil, nil, err
	}
	if err := s.SetFlags(l.Flags); err != nil {
		return nil, nil, fmt.Errorf("%s records flags that no longer hold; run `%s`:\n%w", filepath.Join(a.dir, config.LockName), a.command("generate"), err)
	}
	return s, l, nil
}

// loadWithKinds is loadAsGenerated, with the --prefer and --require that one run was given.
func (a *app) loadWithKinds(f config.Flags) (*config.Settings, *config.Lock, error) {
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return nil, nil, err
	}
	return s, l, s.OverrideKinds(f)
}

// updateLock lets change edit semaconf.lock, and saves the file if that altered it.
// It may call change more than once, each time with the file as it is on disk.
func (a *app) updateLock(ctx context.Context, change func(*config.Lock) error) error {
	var l *config.Lock
	changes, err := folder.Update(ctx, a.dir, func() (_ []folder.Change, err error) {
		if l, err = config.LoadLock(a.dir); err != nil {
			return nil, err
		}
		if err := l.CheckRevision(a.dir); err != nil {
			return nil, err
		}
		before := l.Encode()
		if err := change(l); err != nil || bytes.Equal(l.Encode(), before) {
			return nil, err
		}
		return folder.LockChanges(a.dir, l)
	})
	if path := filepath.Join(a.dir, config.LockName); err == nil && len(changes) == 0 {
		a.Notef("%s is unchanged", path)
	} else if err == nil {
		a.Notef("wrote %s; to bring the package up to date, run: %s", path, a.regenerate(l))
	}
	return err
}

// ports returns those that the lists of a --target flag match.
func ports(s *config.Settings, lists ...string) ([]port.Port, error) {
	targets, err := s.ParseTargets(lists...)
	if err != nil {
		return nil, err
	}
	return s.Select(targets), nil
}

// cTargetsOr is targetsOr, but also takes the targets that only C has.
func cTargetsOr(usual []port.Port, s *config.Settings, lists []string) ([]port.Port, error) {
	targets, err := s.ParseCTargets(lists...)
	if err != nil {
		return nil, fmt.Errorf("--target: %w", err)
	} else if len(lists) == 0 {
		return usual, nil
	}
	return s.SelectForC(targets), nil
}

// targetsOr returns the ports that a --target flag names, or usual if it was not given.
func targetsOr(usual []port.Port, s *config.Settings, lists []string) ([]port.Port, error) {
	if len(lists) == 0 {
		return usual, nil
	}
	targets, err := ports(s, lists...)
	if err != nil {
		return nil, fmt.Errorf("--target: %w", err)
	}
	return targets, nil
}
