// Semaconf is configure for semaphores. It runs tiny probes to learn which
// process-shared semaphores really work, and generates a Go package that uses
// the right kind on each port.
//
// In the root of a module, this makes the package ./sema, with a go:generate
// line that keeps it up to date:
//
//	semaconf init
//
// Unrelated processes can then wake each other:
//
//	set, err := sema.OpenOrCreate(filepath.Join(os.TempDir(), "jobs"), sema.Config{})
//	...
//	err = set.At(0).Wait(ctx) // in one process
//	err = set.At(0).Post()    // in another
//
// Commit the output. It imports only the standard library.
// Run "semaconf help" for the other commands.
//
// The exit status is 0 if all is well, 1 if the answer is no, and 2 for misuse
// or trouble.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/templates"
)

func main() {
	serve(os.Args[1:])
	console := text.NewConsole(func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) })
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		console.Width = width
	}
	console.Program = program
	ctx, stop := probe.StopContext()
	status := run(ctx, os.Args[1:], console)
	stop()
	os.Exit(status)
}

// serve does a job and exits, if semaconf has started itself again as a probe.
func serve(args []string) {
	for _, permits := range []bool{false, true} {
		templates.Linked(permits).Serve(args)
	}
}

// run carries out one command line, and returns the exit status.
func run(ctx context.Context, args []string, console *text.Console) int {
	root := rootCommand(&app{Console: console, dir: "."})
	root.SetArgs(args)
	root.SetOut(console.Out)
	root.SetErr(console.Err)
	return kit.Exit(ctx, console, "semaconf", root.ExecuteContext(ctx))
}

func rootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "semaconf",
		Short: "Find which process-shared semaphores work, and generate a Go package that uses them",
		Long: `Semaconf is configure for semaphores. It runs tiny programs, called probes, to
learn which process-shared semaphores really work. It then generates a Go
package, or a folder for a C project, that uses the right kind on each port.

A port is a system and a processor, such as linux/amd64. A back end is a kind of
semaphore and a route to it, such as sysv via libc.

The exit status is 0 if all is well, 1 if the answer is no, and 2 for misuse or
trouble.`,
		Example:       "  semaconf init",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("semaconf {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.New(err.Error() + "; see `" + cmd.CommandPath() + " --help`")
	})
	root.AddCommand(
		initCommand(a), generateCommand(a), checkCommand(a), probeCommand(a), tableCommand(a), explainCommand(a),
		kitCommand(a), importCommand(a), a.withOut(a.shared(kit.Doctor), never), a.shared(kit.Bench),
		a.shared(kit.Inspect), a.shared(kit.Remove), versionCommand(a),
	)
	for _, cmd := range root.Commands() {
		completeValues(cmd)
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", text.Screen)))
	return root
}
