package kit

import (
	"context"
	"flag"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/probe"
)

// Bench is the bench command.
var Bench = Command{
	Use:   "bench",
	Short: "Compare the back ends that work on this machine",
	Long: `Bench runs every working back end in real processes, on several workloads, in
interleaved rounds. It only informs: it never changes the plan.`,
	Example: "  semaconf bench\n  semaconf bench --procs 64 --format markdown > results.md",
	Declare: declareBench,
}

func declareBench(flags *flag.FlagSet) func(context.Context, Host, []string) error {
	o := bench.Defaults
	flags.IntVar(&o.Procs, "procs", o.Procs, "processes in the contended workloads")
	flags.IntVar(&o.Rounds, "rounds", o.Rounds, "rounds to take the median of")
	flags.DurationVar(&o.Length, "time", o.Length, "length of each round")
	format := Format(flags, "text", "markdown", "json", "benchstat")
	return func(ctx context.Context, host Host, _ []string) error {
		if err := o.Check(); err != nil {
			return err
		}
		host.Progress("probing and building the back ends")
		probed, err := host.Probe(ctx)
		if err != nil {
			return err
		}
		for _, r := range probed {
			if r.Verdict != probe.Works {
				host.Warnf("leaving out %s: %s (%s)", r.Backend(), r.Verdict, r.Detail)
			}
		}
		commands, done, err := host.Workloads(ctx)
		if err != nil {
			return err
		}
		defer done()
		contestants := bench.Working(probed, commands)
		if len(contestants) == 0 {
			return No("no back end works on this machine")
		}
		report, err := bench.Run(ctx, host.Console, contestants, bench.Workloads(o.Procs), o)
		if err == nil {
			host.Printf("%s", report.Format(*format))
		}
		return err
	}
}
