package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
	"github.com/semaconf/semaconf/internal/doctor"
)

func doctorCommand(a *app.App) *cobra.Command {
	var req doctor.Request
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say whether N semaphores fit on this machine, and how to make them",
		Long: `Doctor reads this machine's limits and their current use. If a set does not fit,
it prints the values needed and the command that sets them. With no --need it
reports the headroom. It changes nothing.`,
		Example: "  semaconf doctor\n  semaconf doctor --need 174 --kind sysv",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.Doctor(req, asJSON) },
	}
	flags := cmd.Flags()
	flags.IntVar(&req.Need, "need", 0, "the number of semaphores in the set, `N`")
	flags.StringVar(&req.Kind, "kind", "", "the `KIND` of semaphore (default: the one planned for this machine)")
	flags.StringVar(&req.Dir, "dir", "", "the folder, `DIR`, that will hold the set's file (default for unnamed: /dev/shm)")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	outFlag(cmd, a)
	return cmd
}
