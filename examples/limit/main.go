// Limit runs a command, but waits while N others that use the same PATH are running.
//
//	limit [-n N] [-resize] [-timeout D] PATH -- COMMAND [ARG...]
//
// Commands start in the order in which they asked. Each finds a number of its own,
// below N, in the variable LIMIT_INDEX. Signals are passed on to the command, and
// its exit status is limit's. As with env and timeout, limit's own statuses are
// 124 if it waited too long, 125 for an error, 126 if the command cannot be run,
// and 127 if it is not found.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"

	sema "github.com/semaconf/semaconf/generated"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("limit: ")
	status, err := run(os.Args[1:])
	if err != nil {
		log.Print(err)
	}
	os.Exit(status)
}

func run(args []string) (status int, err error) {
	flags := flag.NewFlagSet("limit", flag.ContinueOnError)
	size := flags.Int("n", 1, "how many commands may run at once, if PATH is new")
	resize := flags.Bool("resize", false, "apply -n even if PATH exists")
	timeout := flags.Duration("timeout", 0, "give up after waiting this long")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0, nil
	} else if err != nil {
		return 125, nil // Parse has said what is wrong.
	}
	args = flags.Args()
	if len(args) < 3 || args[1] != "--" || *size < 1 {
		return 125, errors.New("usage: limit [-n N] [-resize] [-timeout D] PATH -- COMMAND [ARG...], with N at least 1")
	}

	pool, err := sema.OpenOrCreatePool(args[0], sema.PoolConfig{Size: *size})
	if err == nil && *resize {
		err = pool.Resize(*size)
	}
	if err != nil {
		return 125, err
	}
	// However this process ends, the permit goes back. Closing only makes that quicker.
	defer func() { _ = pool.Close() }()
	if now, err := pool.Status(); err == nil && now.Size != *size {
		flags.Visit(func(f *flag.Flag) {
			if f.Name == "n" {
				log.Printf("%s keeps its limit of %d; pass -resize to change it", args[0], now.Size)
			}
		})
	}
	ctx := context.Background()
	if *timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *timeout)
		defer cancel()
	}
	permit, err := pool.Acquire(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return 124, fmt.Errorf("no turn within %v", *timeout)
	} else if err != nil {
		return 125, err
	}
	cmd := exec.Command(args[2], args[3:]...)
	cmd.Env = append(cmd.Environ(), fmt.Sprint("LIMIT_INDEX=", permit.Index()))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return runCommand(cmd)
}

// runCommand runs cmd, passes signals on to it, and returns its exit status.
func runCommand(cmd *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 8)
	for _, sig := range passedOn {
		if !signal.Ignored(sig) { // Under nohup, the command must ignore it too.
			signal.Notify(signals, sig)
		}
	}
	endWithThisProcess(cmd)
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127, err
	} else if err != nil {
		return 126, err
	}
	go func() {
		for sig := range signals {
			_ = cmd.Process.Signal(sig) // The command may just have ended.
		}
	}()
	waitErr := cmd.Wait()
	if cmd.ProcessState == nil {
		return 125, waitErr
	}
	return exitStatus(cmd.ProcessState), nil
}
