package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print semaconf's version and commit, and its output's revision",
		Example: "  semaconf version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.Printf("semaconf %s\n", version()) },
	}
}

// version names the commit only if the go command recorded it, which it does not for "go run" or with -buildvcs=false.
func version() string {
	module, build := "(devel)", map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
		for _, setting := range info.Settings {
			build[setting.Key] = setting.Value
		}
	}
	lines := fmt.Sprintf("%s %s %s/%s\n", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if commit := build["vcs.revision"]; commit != "" && build["vcs.modified"] == "true" {
		lines += "commit " + commit + ", with changes\n"
	} else if commit != "" {
		lines += "commit " + commit + "\n"
	}
	return fmt.Sprintf("%soutput revision %d", lines, config.Revision)
}
