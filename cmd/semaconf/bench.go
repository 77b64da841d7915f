package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
	"github.com/semaconf/semaconf/internal/bench"
)

func benchCommand(a *app.App) *cobra.Command {
	o := bench.Defaults
	var format string
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Compare the back ends that work on this machine",
		Long: `Bench runs every working back end in real processes, on five workloads, in
interleaved rounds. It only informs: it never changes the plan.`,
		Example: "  semaconf bench\n  semaconf bench --procs 64 --format markdown > results.md",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.Bench(cmd.Context(), o, format) },
	}
	flags := cmd.Flags()
	flags.IntVar(&o.Procs, "procs", o.Procs, "processes in the contended workloads")
	flags.IntVar(&o.Rounds, "rounds", o.Rounds, "rounds to take the median of")
	flags.DurationVar(&o.Length, "time", o.Length, "length of each round")
	flags.StringVar(&format, "format", "text", "text, markdown, json or benchstat")
	return cmd
}
