//go:build linux

// Bench is "make bench": semaconf's back ends beside a C program on glibc's
// sem_t, and the tool beside CMake, Meson and Autoconf, all in one run.
// It prints Markdown. Run it from the top of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/text"
)

func main() {
	o := bench.Defaults
	flag.IntVar(&o.Rounds, "rounds", 15, "rounds to take the median of")
	flag.DurationVar(&o.Length, "time", o.Length, "length of each round")
	only := flag.String("only", "", `run only "semaphores", "tools" or the "default" back end`)
	flag.Parse()
	if err := run(o, *only); err != nil {
		log.Fatal(err)
	}
}

// A comparison gathers its own details, and rows for the table of aims.
type comparison struct {
	ctx     context.Context
	console *text.Console
	options bench.Options
	dir     string
	quick   bool // only the default back end
	aims    [][]string
	details strings.Builder
}

func run(o bench.Options, only string) error {
	if err := o.Check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "semaconf-peers-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c := &comparison{ctx: ctx, console: text.NewConsole(func(*os.File) bool { return false }), options: o, dir: dir, quick: only == "default"}
	c.aims = [][]string{{"Work", "Against", "Time ratio", "95% interval", "CPU ratio", "Aim", "Met"}}
	if only != "tools" {
		err = c.semaphores()
	}
	if (only == "" || only == "tools") && err == nil {
		err = c.tools()
	}
	if err == nil {
		fmt.Printf("## Ratios\n\n%s%s", text.MarkdownTable(c.aims), &c.details)
	}
	return err
}

func (c *comparison) aim(work, against string, time, cpu bench.Interval, aim float64) {
	met := "yes"
	if time.Median > aim {
		met = "no"
	}
	c.aims = append(c.aims, []string{
		work, against, fmt.Sprintf("%.2f", time.Median), fmt.Sprintf("%.2f-%.2f", time.Low, time.High),
		fmt.Sprintf("%.2f", cpu.Median), fmt.Sprint(aim), met,
	})
}

// command runs a program in dir, and returns its output only in an error.
func (c *comparison) command(dir string, env []string, words ...string) (*os.ProcessState, error) {
	cmd := exec.CommandContext(c.ctx, words[0], words[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, out)
	}
	return cmd.ProcessState, nil
}
