package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
)

func always() bool { return true }
func never() bool  { return false }

// withOut gives cmd the --out flag, and finds the package if that is not given.
// If there are several, the command stops if mustBeSure says so, and otherwise warns.
func (a *app) withOut(cmd *cobra.Command, mustBeSure func() bool) *cobra.Command {
	var out string
	cmd.Flags().StringVar(&out, "out", "", "the generated package's folder, `DIR` (default: this folder, or the one such package below it)")
	_ = cmd.MarkFlagDirname("out") // It fails only if the flag is missing.
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Name() == "check" && len(args) > 0 {
			return nil
		}
		if a.dir = gen.Resolve(out); out == "" {
			if err := a.findPackage(mustBeSure()); err != nil {
				return err
			}
		}
		a.warnOfMisnamed()
		return nil
	}
	return cmd
}

func (a *app) warnOfMisnamed() {
	for _, path := range config.Misnamed(a.dir) {
		a.Warnf("%s is not read; if it holds the settings, rename it to %s", path, config.SettingsName)
	}
}

func (a *app) findPackage(mustBeSure bool) error {
	if gen.UnderGoGenerate() || gen.IsHome(".") { // The go generate command runs in the package's folder.
		return nil
	}
	switch below := gen.Packages("."); {
	case len(below) == 1:
		a.dir = below[0]
		a.Notef("using the package in %s", a.dir)
	case len(below) > 1 && mustBeSure:
		return fmt.Errorf("there are several generated packages here: %s; name one with --out, or check them all with `semaconf check ./...`", strings.Join(below, ", "))
	case len(below) > 1:
		a.Warnf("there are several generated packages here: %s; going by the built-in settings, unless you name one with --out", strings.Join(below, ", "))
	}
	return nil
}
