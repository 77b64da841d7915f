package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

const usage = `usage: limit [flags] PATH -- COMMAND [ARG...]
   or: limit -resize -n N PATH`

type options struct {
	size, weight           int
	sizeGiven, resize, try bool
	closes                 bool
	began                  time.Time
	rest                   []string // the arguments after the flags
	mode                   fs.FileMode
	timeout                time.Duration
	path                   string   // empty if the arguments fit neither form
	command                []string // nil if the pool is only to be resized
}

// parseOptions prints any error that it returns.
func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("limit", flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintln(os.Stderr, usage)
		flags.PrintDefaults()
	}
	flags.IntVar(&o.size, "n", 1, "how many permits the pool has, if PATH is new")
	flags.BoolVar(&o.resize, "resize", false, "apply -n even if PATH exists")
	flags.Func("mode", "the pool's permissions in `octal`, if PATH is new (default 600)", o.setMode)
	flags.IntVar(&o.weight, "w", 1, "how many permits the command takes")
	flags.BoolVar(&o.try, "try", false, "give up at once if there is no room")
	flags.Func("timeout", "give up after waiting for this `duration`, such as 30s; 0 is -try", o.setTimeout)
	flags.BoolVar(&o.closes, "close", false, "free the permits when the command ends, even if it leaves descendants")
	o.began = time.Now()
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	flags.Visit(func(f *flag.Flag) {
		o.sizeGiven = o.sizeGiven || f.Name == "n"
		o.try = o.try || f.Name == "timeout" && o.timeout == 0
	})
	o.rest = flags.Args()
	switch rest := o.rest; {
	case len(rest) >= 3 && rest[1] == "--":
		o.path, o.command = rest[0], rest[2:]
	case len(rest) == 1 && o.resize && o.sizeGiven:
		o.path = rest[0]
	}
	return o, nil
}

func (o *options) setMode(text string) error {
	mode, err := strconv.ParseUint(text, 8, 9)
	if err != nil || mode == 0 {
		return errors.New("want permissions in octal, such as 660")
	}
	o.mode = fs.FileMode(mode)
	return nil
}

func (o *options) setTimeout(text string) (err error) {
	if o.timeout, err = time.ParseDuration(text); err != nil {
		return errors.New("want a number and its unit, such as 30s or 5m")
	}
	if o.timeout < 0 {
		return errors.New("the time cannot be negative; to wait for ever, leave -timeout out")
	}
	return nil
}

// misuse says why the arguments after the flags fit neither form.
func (o *options) misuse() string {
	switch rest := o.rest; {
	case len(rest) == 0:
		return "the pool's PATH is missing"
	case len(rest) == 1 && o.resize:
		return "-resize needs -n"
	case len(rest) == 1, rest[1] == "--":
		return "the COMMAND is missing"
	case strings.HasPrefix(rest[1], "-"):
		return "flags go before the PATH, and " + rest[1] + " is after it"
	}
	return "-- must come between the PATH and the COMMAND"
}

// check refuses what could never run, before a pool is made or resized for it.
func (o *options) check() error {
	switch {
	case o.path == "":
		return errors.New(o.misuse() + "\n" + usage)
	case o.command == nil:
		return nil
	case o.size < 1:
		return errors.New("-n must be at least 1; to pause a pool, pass -resize -n 0 and no command")
	case o.weight < 1:
		return errors.New("-w must be at least 1")
	case o.weight > o.size && (o.resize || isMissing(o.path)):
		return fmt.Errorf("-w %d is above -n %d, so the command could never run", o.weight, o.size)
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
