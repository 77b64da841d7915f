// Semaconf is configure for semaphores. It runs tiny probes to learn which
// process-shared semaphores really work, and generates a Go package that uses
// the right kind on each port.
//
// Put this in an otherwise empty package and run "go generate":
//
//	//go:generate go tool semaconf generate
//	package sema
//
// Unrelated processes can then wake each other:
//
//	set, err := sema.OpenOrCreate("/tmp/jobs", sema.Config{})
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
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/semaconf/semaconf/internal/app"
	"github.com/semaconf/semaconf/internal/procgroup"
	"github.com/semaconf/semaconf/internal/text"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := procgroup.StopContext()
	defer stop()
	console := text.NewConsole(func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) })
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		console.Width = width
	}
	err := cmp.Or(rootCommand(&app.App{Console: console, Dir: "."}).ExecuteContext(ctx), console.Close())
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err.Error() != "" {
		console.Notef("semaconf: %v", err)
	}
	if _, ok := errors.AsType[*app.No](err); ok {
		return 1
	}
	return 2
}

func rootCommand(a *app.App) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "semaconf",
		Short: "Find which process-shared semaphores work, and generate a Go package that uses them",
		Long: `Semaconf is configure for semaphores. It runs tiny probes to learn which
process-shared semaphores really work, and generates a Go package that uses the
right kind on each port.

Exit status: 0 fine; 1 the answer is no; 2 misuse or trouble.`,
		Example:       "  //go:generate go tool semaconf generate",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("semaconf {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.New(err.Error() + "; see `" + cmd.CommandPath() + " --help`")
	})
	root.AddCommand(
		generateCommand(a), checkCommand(a), probeCommand(a), tableCommand(a), explainCommand(a),
		kitCommand(a), importCommand(a), doctorCommand(a), benchCommand(a), versionCommand(a),
	)
	return root
}

const targetHelp = "comma-separated `LIST` of linux/amd64, darwin, '*/arm64', host or all"

func outFlag(cmd *cobra.Command, a *app.App) {
	cmd.Flags().StringVar(&a.Dir, "out", ".", "the generated package's folder, `DIR`")
	cmd.PreRun = func(*cobra.Command, []string) { a.Dir = cmp.Or(a.Dir, ".") }
	_ = cmd.MarkFlagDirname("out") // it fails only if the flag is missing
}
