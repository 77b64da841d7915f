package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/app"
)

func kitCommand(a *app.App) *cobra.Command {
	var target, file string
	var cgo bool
	cmd := &cobra.Command{
		Use:   "kit --target PORT -o FILE",
		Short: "Build one program that probes a machine with no Go toolchain",
		Long: `Kit builds a self-contained program for a port. Run there with no arguments, it
prints a result for import. It also has the doctor and bench commands.`,
		Example: "  semaconf kit --target openbsd/amd64 -o kit",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target == "" || file == "" {
				return errors.New("kit needs both --target PORT and -o FILE")
			}
			return a.Kit(cmd.Context(), target, file, cgo)
		},
	}
	cmd.Flags().StringVar(&target, "target", "", "the `PORT` to build for, such as openbsd/amd64")
	cmd.Flags().StringVarP(&file, "output", "o", "", "the `FILE` to write")
	cmd.Flags().BoolVar(&cgo, "cgo", false, "include back ends that need cgo; the kit then needs the machine's C library")
	outFlag(cmd, a)
	return cmd
}
