// Limit runs a command once there is room for it among the N permits of the pool at PATH.
//
//	limit [-n N] [-resize] [-mode OCTAL] [-w WEIGHT] [-try] [-timeout D] PATH -- COMMAND [ARG...]
//	limit -resize -n N [-mode OCTAL] PATH
//
// The second form only changes the limit. With -n 0 it pauses the pool.
//
// Commands start in the order in which they asked. Each takes WEIGHT permits, and finds
// their numbers in the variable LIMIT_INDEXES, in ascending order with commas between.
// LIMIT_INDEX is the first. They are below N, and no other running command has them.
//
// On Unix the command takes limit's place, so its signals, terminal and exit status are
// its own. The permits last until it and the descendants that keep its descriptors have
// ended. On Windows the command is a child, and the permits last as long as limit does.
//
// Go's runtime resets most signals before main starts. Of those that were ignored, only
// SIGHUP, SIGINT and the job control signals stay so. Of those that were blocked, the ones
// that end a Go program, such as SIGTERM, do not.
//
// As with env and timeout, limit's own statuses are 124 if there was no room in time,
// 125 for an error, 126 if the command cannot be run, and 127 if it is not found.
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
	"strconv"
	"strings"

	sema "github.com/semaconf/semaconf/generated"
)

const (
	statusNoRoom    = 124
	statusError     = 125
	statusCannotRun = 126
	statusNotFound  = 127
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
	o, err := parseOptions(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0, nil
	} else if err != nil {
		return statusError, nil // The parser has said what is wrong.
	}
	if err := o.check(); err != nil {
		return statusError, err
	}
	var program string
	if o.command != nil {
		// A mistyped command should fail now, not after its wait.
		if program, err = findProgram(o.command[0]); err != nil {
			return startStatus(err), err
		}
	}
	pool, err := sema.OpenOrCreatePool(o.path, sema.PoolConfig{Size: o.size, Mode: o.mode})
	if err != nil {
		return statusError, err
	}
	// However this process ends, the permits go back. Closing only makes that quicker.
	defer func() { _ = pool.Close() }()
	if err := applySize(pool, o); err != nil {
		return statusError, err
	}
	if o.command == nil {
		return 0, nil
	}
	permit, err := acquire(pool, o)
	switch {
	case errors.Is(err, sema.ErrBusy):
		return statusNoRoom, fmt.Errorf("no room in %s", o.path)
	case errors.Is(err, context.DeadlineExceeded):
		return statusNoRoom, fmt.Errorf("no turn within %v", o.timeout)
	case err != nil:
		return statusError, err
	}
	if err := exportIndexes(permit); err != nil {
		return statusError, err
	}
	return runProgram(pool, program, o.command)
}

// applySize resizes the pool if asked to. Otherwise it warns of a -n that has no effect.
func applySize(pool *sema.Pool, o options) error {
	if o.resize {
		return pool.Resize(o.size)
	}
	if !o.sizeGiven {
		return nil
	}
	now, err := pool.Status()
	if err == nil && now.Size != o.size {
		log.Printf("%s keeps its limit of %d; pass -resize to change it", o.path, now.Size)
	}
	return err
}

// acquire tries before it waits, so that even the shortest timeout gets permits that are free.
func acquire(pool *sema.Pool, o options) (*sema.Permit, error) {
	permit, err := pool.TryAcquireN(o.weight)
	if o.try || !errors.Is(err, sema.ErrBusy) {
		return permit, err
	}
	ctx := context.Background()
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	return pool.AcquireN(ctx, o.weight)
}

// exportIndexes sets the command's variables, in place of any that an outer limit set.
func exportIndexes(permit *sema.Permit) error {
	var indexes []string
	for _, index := range permit.Indexes() {
		indexes = append(indexes, strconv.Itoa(index))
	}
	return errors.Join(os.Setenv("LIMIT_INDEX", indexes[0]), os.Setenv("LIMIT_INDEXES", strings.Join(indexes, ",")))
}

// startStatus returns the exit status for a command that did not start.
func startStatus(err error) int {
	switch {
	case errors.Is(err, sema.ErrRemoved):
		return statusError
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return statusNotFound
	}
	return statusCannotRun
}
