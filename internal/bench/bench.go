// Package bench compares back ends on workloads that run in real processes.
// Kits carry it, so it imports only what they also carry.
package bench

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// A Contestant is a program that speaks the protocol of templates/internal/workload.
type Contestant struct {
	Name    string
	Command []string
}

// Working returns a contestant for each back end that has a command and that a probe found to work.
func Working(probed []probe.Result, commands map[port.Backend][]string) (contestants []Contestant) {
	for _, r := range probed {
		if command := commands[r.Backend()]; r.Verdict == probe.Works && command != nil {
			contestants = append(contestants, Contestant{r.Backend().String(), command})
		}
	}
	return contestants
}

// A Workload is a pattern of waits and posts.
type Workload struct {
	Name   string   `json:"name"`
	About  string   `json:"about"`
	Procs  int      `json:"procs"`
	Worker string   `json:"-"` // the worker's name for it
	Prefix []string `json:"-"` // a command to run each process with
	Busy   bool     `json:"-"` // a loop runs on every core meanwhile
	ByWake bool     `json:"-"` // the time to wake says more than the rate does
}

// Options sizes a run.
type Options struct {
	Procs  int
	Rounds int
	Length time.Duration // of one round of one contestant
}

// Defaults are options with which five back ends take under a minute.
var Defaults = Options{Procs: 20, Rounds: 9, Length: 80 * time.Millisecond}

// Check refuses options that cannot give a sound result.
func (o Options) Check() error {
	switch {
	case o.Procs < 2 || o.Procs > 512:
		return fmt.Errorf("--procs %d is not between 2 and 512", o.Procs)
	case o.Rounds < minRounds || o.Rounds > 1000:
		return fmt.Errorf("--rounds %d is not between %d, the fewest that give a 95%% interval, and 1000", o.Rounds, minRounds)
	case o.Length < time.Millisecond || o.Length > time.Minute:
		return fmt.Errorf("--time %v is not between 1ms and 1m", o.Length)
	}
	return nil
}

// Workloads returns those that "semaconf bench" runs.
func Workloads(procs int) []Workload {
	return []Workload{
		{Name: "uncontended", Worker: "uncontended", Procs: 1, About: "One process waits and posts, and never sleeps. This is not what servers do."},
		{Name: "ping-pong", Worker: "ring", Procs: 2, About: "Two processes wake each other in turn."},
		{Name: "lock-queue", Worker: "lock-queue", Procs: procs, About: "Processes queue for a lock, each asleep on its own semaphore, and hand it on."},
		{Name: "hot-lock", Worker: "hot-lock", Procs: procs, About: "Processes compete for one semaphore as a lock."},
		{Name: "group-commit", Worker: "group-commit", Procs: procs, About: "A leader gathers its followers, does one flush, and wakes them all."},
		{Name: "busy", Worker: "pairs", Procs: 2, Busy: true, About: "Two processes ping-pong over 2,000 pairs of semaphores in turn, while a loop runs on every core."},
		{Name: "crowd", Worker: "crowd", Procs: 2, ByWake: true, About: "One process waits on 1,000 semaphores, and another posts to one at a time. Go by the time to wake."},
	}
}

// A Report is the outcome of a run.
type Report struct {
	Target string  `json:"target"`
	CPUs   int     `json:"cpus"`
	Rounds int     `json:"rounds"`
	Tables []Table `json:"workloads"`
}

// A Table compares the contestants on one workload.
type Table struct {
	Workload
	Rows       []Row  `json:"results"`
	Conclusion string `json:"conclusion"`
}

// Run has the contestants take turns within each round, in rotating order, so
// that a change in the machine's load falls on them all. The first is the one
// that the others are compared with. One that fails gets a row that says why.
func Run(ctx context.Context, console *text.Console, contestants []Contestant, workloads []Workload, o Options) (Report, error) {
	report := Report{Target: port.Host().String(), CPUs: runtime.NumCPU(), Rounds: o.Rounds}
	for _, w := range workloads {
		t := Table{Workload: w}
		for _, c := range contestants {
			t.Rows = append(t.Rows, Row{Name: c.Name})
		}
		report.Tables = append(report.Tables, t)
	}
	for round := range o.Rounds {
		console.Progress("round %d of %d", round+1, o.Rounds)
		for _, t := range report.Tables {
			console.Status("round %d of %d: %s", round+1, o.Rounds, t.Name)
			for turn := range contestants {
				i := (turn + round) % len(contestants)
				if t.Rows[i].Error != "" {
					continue
				}
				sample, err := runRound(ctx, contestants[i], t.Workload, o.Length)
				if ctx.Err() != nil {
					return Report{}, ctx.Err()
				} else if err != nil {
					t.Rows[i].Error = err.Error()
				}
				t.Rows[i].samples = append(t.Rows[i].samples, sample)
			}
		}
	}
	for i := range report.Tables {
		report.Tables[i].summarise()
	}
	return report, nil
}
