package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
)

// completeValues lets a shell complete the values of cmd's flags.
func completeValues(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		var complete cobra.CompletionFunc
		switch fixed, isFixed := flag.Value.(interface{ Choices() []string }); {
		case isFixed:
			complete = completeFrom(fixed.Choices())
		case flag.Name == "target":
			complete = completeTargets
		case flag.Name == "prefer", flag.Name == "require", flag.Name == "kind":
			complete = completeFrom(port.Kinds)
		case flag.Name == "lang":
			complete = completeFrom([]string{"go", config.LangC})
		case flag.Name == "build":
			complete = completeFrom(config.Flags{}.Builds())
		case flag.Name == "via":
			complete = completeFrom([]string{port.Libc})
		case flag.Name == "interop":
			complete = completeFrom([]string{config.InteropDefault, config.InteropLibc, "false"})
		default:
			return
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only if the flag is missing.
	})
}

func completeTargets(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	out, _ := cmd.Flags().GetString("out")
	s, err := config.LoadSettings(cmp.Or(out, "."))
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return completeFrom(config.TargetWords(s.Ports))(cmd, args, typed)
}

// completeFrom completes the last word of a comma-separated list.
func completeFrom(words []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (all []cobra.Completion, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range words {
			if strings.HasPrefix(earlier+word, typed) {
				all = append(all, earlier+word)
			}
		}
		return all, cobra.ShellCompDirectiveNoFileComp
	}
}
