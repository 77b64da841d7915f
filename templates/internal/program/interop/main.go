//go:build linux && cgo

// Package interop is the program that tries the direct route to glibc's
// semaphores against the real C library.
//
// Both sides are in one process, but each has its own mapping of a semaphore.
// So only a futex that works between processes can carry a wake-up.
package interop

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/external/glibc"
	"github.com/semaconf/semaconf/templates/internal/harness"
)

// Main runs one role of the program.
//
//	run NAME LIMIT   check, with a semaphore called NAME, for at most LIMIT
//	clean NAME       remove what a killed run left
//	sweep NAME       the same without the C library, if clean is killed too
func Main(args []string) {
	// If the supervisor is killed, the program must live on to clear up.
	signal.Ignore(syscall.SIGPIPE)
	switch {
	case len(args) == 3 && args[0] == "run":
		limit, _ := time.ParseDuration(args[2])
		run(namePrefix+args[1], limit)
	case len(args) == 2 && args[0] == "clean":
		clean(namePrefix + args[1])
	case len(args) == 2 && args[0] == "sweep":
		_ = route.RemoveNamed(namePrefix + args[1]) // If this fails, there is nothing more to try.
	default:
		fmt.Fprintln(os.Stderr, "this is a probe, for semaconf to run")
		os.Exit(2)
	}
}

var route glibc.Route

const namePrefix = "/semaconf-interop-"

// say prints one line of the report.
func say(key, value string) { fmt.Printf("semaconf-probe %s %s\n", key, strconv.Quote(value)) }

// A disagreement shows that the two sides cannot share a semaphore.
// Any other error only means that the check could not be made.
type disagreement struct{ error }

func disagree(format string, args ...any) error { return disagreement{fmt.Errorf(format, args...)} }

func run(name string, limit time.Duration) {
	say("port", runtime.GOOS+"/"+runtime.GOARCH)
	say("glibc", glibcVersion())
	if command := harness.UserEmulator(); command != nil {
		say("emulator", filepath.Base(command[0]))
	}
	// The program keeps its own time, as the supervisor may not be able to reach it.
	outcome := make(chan error, 1)
	go func() { outcome <- check(name, limit/2) }()
	var err error
	select {
	case err = <-outcome:
	case <-time.After(limit):
		err = errors.New("no answer within " + limit.String())
	}
	clean(name)
	if err == nil {
		say("verdict", "works")
		return
	}
	say("detail", err.Error())
	if errors.As(err, new(disagreement)) {
		say("verdict", "broken")
	} else {
		say("verdict", "blocked")
	}
}

// clean asks both sides, since they may keep the name in different places.
func clean(name string) {
	cUnlink(name)
	_ = route.RemoveNamed(name) // It is usually gone already.
	say("clean", "done")
}
