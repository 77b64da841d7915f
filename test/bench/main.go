//go:build linux

// Bench is "make bench": semaconf's back ends beside a C program on glibc's
// sem_t, pools beside flock, the C API beside the bare calls, and the tool beside
// CMake, Meson and Autoconf, all in one run. It prints Markdown. Run it from the top of the checkout.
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
	only := flag.String("only", "", `run only "semaphores", "pools", "scale", "jobs", "externals", "c", "tools" or the "default" back end`)
	roleName := flag.String("role", "", "for this program's own use")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if role := roles[*roleName]; role != nil {
		err = role(ctx, flag.Arg(0), o.Length)
	} else {
		err = run(ctx, o, *only)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// A comparison gathers its own details, and rows for the table of aims.
type comparison struct {
	ctx     context.Context
	console *text.Console
	options bench.Options
	dir     string
	self    string // the build of this program that children run, if it is not this one
	quick   bool   // only the default back end
	aims    [][]string
	details strings.Builder
}

func run(ctx context.Context, o bench.Options, only string) error {
	if err := o.Check(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "semaconf-peers-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c := &comparison{ctx: ctx, console: text.NewConsole(func(*os.File) bool { return false }), options: o, dir: dir, quick: only == "default"}
	c.aims = [][]string{{"Work", "Against", "Figure", "95% interval", "Aim", "Met"}}
	for _, part := range []struct {
		name string
		run  func() error
	}{{"semaphores", c.semaphores}, {"pools", c.pools}, {"scale", c.scale}, {"jobs", c.jobs}, {"externals", c.externals}, {"c", c.cAPI}, {"tools", c.tools}} {
		if err == nil && (only == "" || only == part.name || c.quick && part.name == "semaphores") {
			err = part.run()
		}
	}
	if err == nil {
		fmt.Printf("## Ratios\n\n%s%s", text.MarkdownTable(c.aims), &c.details)
	}
	return err
}

func (c *comparison) aim(work, against string, figure bench.Interval, aim float64) {
	met := "yes"
	if figure.Median > aim {
		met = "no"
	}
	c.aims = append(c.aims, []string{work, against, fmt.Sprintf("%.2f", figure.Median), fmt.Sprintf("%.2f-%.2f", figure.Low, figure.High), fmt.Sprint(aim), met})
}

// command runs a program in dir, and returns its output only in an error.
func (c *comparison) command(dir string, words ...string) (*os.ProcessState, error) {
	cmd := exec.CommandContext(c.ctx, words[0], words[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, out)
	}
	return cmd.ProcessState, nil
}
