// Limit runs a command once there is room for it among the N permits of the pool at PATH.
//
//	limit [-n N] [-resize] [-mode OCTAL] [-w WEIGHT] [-try] [-timeout D] [-close] PATH -- COMMAND [ARG...]
//	limit -resize -n N [-mode OCTAL] PATH
//
// The second form only changes the limit. With -n 0 it pauses the pool.
//
// Commands start in the order in which they asked. Each takes WEIGHT permits, and finds
// their numbers in the variable LIMIT_INDEXES, in ascending order with commas between.
// LIMIT_INDEX is the first. They are below N, and no other running command has them.
//
// The command is limit's child. Limit holds the permits until it ends, and then ends with
// the same status, or by the same signal. On Unix the command also inherits descriptors
// that carry the permits, so descendants that outlive it keep them, unless -close is given.
// On Linux, FreeBSD and Windows the command ends if limit is killed. The project's
// docs/deploying.md says where a permit can end before the work does.
//
// Limit passes on SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGALRM, SIGCONT, SIGUSR1,
// SIGUSR2 and SIGWINCH. The first five also end a wait for permits. While it and the command
// are in a terminal's foreground, it holds back SIGINT, SIGQUIT, SIGWINCH and SIGCONT, which
// come to both. As process 1 it reaps orphans, and exits with 128+N for signal N.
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
	"io/fs"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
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
	if o.command == nil {
		pool, err := open(context.Background(), o)
		if err != nil {
			return failureStatus(err), err
		}
		return 0, pool.Close()
	}
	// A mistyped command should fail now, not after its wait.
	program, err := findProgram(o.command[0])
	if err != nil {
		return startStatus(err), err
	}
	return runProgram(o, program)
}

// indexesName is the variable that is left unset if its list is too long to pass.
const indexesName = "LIMIT_INDEXES"

// exportIndexes sets the command's variables, in place of any that an outer limit set.
func exportIndexes(indexes []int) error {
	words := make([]string, len(indexes))
	for i, index := range indexes {
		words[i] = strconv.Itoa(index)
	}
	err := os.Setenv("LIMIT_INDEX", words[0])
	if list := strings.Join(words, ","); len(list) > longestVariable || os.Setenv(indexesName, list) != nil {
		_ = os.Unsetenv(indexesName) // It fails only for a bad name.
	}
	return err
}

// startStatus returns the exit status for a command that did not start.
func startStatus(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotRun
}
