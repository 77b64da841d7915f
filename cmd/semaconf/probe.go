package main

import (
	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func probeCommand(a *app.App) *cobra.Command {
	var o app.ProbeOptions
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Build and run the probes, and print a verdict for each back end",
		Long: `Probe gives each back end a verdict: works, unsupported or broken, which are
about the port; or blocked or skipped, which mean that it could not tell.

Another port's probes run through --exec, go_$GOOS_$GOARCH_exec, qemu-user or
wine. Its C compiler comes from CC_FOR_$GOOS_$GOARCH or CC.`,
		Example: `  semaconf probe
  semaconf probe --target all --write
  semaconf probe --target freebsd/amd64 --exec './ssh-exec build.example' --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.Probe(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Targets, "target", nil, targetHelp+" (default: host)")
	flags.StringVar(&o.Exec, "exec", "", "run each probe with `COMMAND`, as for go run -exec")
	flags.BoolVar(&o.Emulated, "emulated", false, "say that the runner is an emulator, in case that goes undetected")
	flags.DurationVar(&o.Timeout, "timeout", 0, "limit for each probe's run (default 10s, or 1m through a runner)")
	flags.BoolVar(&o.Write, "write", false, "record conclusive results in semaconf.lock")
	flags.BoolVar(&o.JSON, "json", false, "print JSON, which import also reads")
	outFlag(cmd, a)
	return cmd
}
