package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"
)

const usage = `usage: limit [flags] PATH -- COMMAND [ARG...]
   or: limit -resize -n N PATH`

type options struct {
	size, weight           int
	sizeGiven, resize, try bool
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
	flags.DurationVar(&o.timeout, "timeout", 0, "give up after waiting this long")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	flags.Visit(func(f *flag.Flag) { o.sizeGiven = o.sizeGiven || f.Name == "n" })
	switch rest := flags.Args(); {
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

// check refuses what could never run, before a pool is made or resized for it.
func (o *options) check() error {
	switch {
	case o.path == "":
		return errors.New(usage)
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
