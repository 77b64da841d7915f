//go:build linux

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratch"
	"github.com/semaconf/semaconf/internal/text"
)

const glibc = "glibc from C"

var semaphoreAims = map[string]float64{"uncontended": 2.2, "ping-pong": 0.05, "ping-pong-one-core": 1, "ring": 1.05}

func (c *comparison) semaphores() error {
	peer := filepath.Join(c.dir, "sem_t")
	if _, err := c.command(".", "gcc", "-O2", "-pthread", "-o", peer, "test/bench/peers/sem_t.c"); err != nil {
		return err
	}
	standard := bench.Workloads(c.options.Procs)
	inC := slices.IndexFunc(standard, func(w bench.Workload) bool { return w.Busy }) // The C program has those before this one.
	workloads := append(standard[:inC:inC],
		bench.Workload{Name: "ping-pong-one-core", Worker: "ring", Procs: 2, Prefix: []string{"taskset", "-c", firstCPU()}, About: "The same two processes, pinned to one core."},
		bench.Workload{Name: "ring", Worker: "ring", Procs: 20, About: "One token goes round a ring of processes."},
	)
	probed, err := scratch.Probe(c.ctx, port.Host(), scratch.ProbeOptions{})
	if err != nil {
		return err
	}
	commands, done, err := scratch.Workloads(c.ctx)
	if err != nil {
		return err
	}
	defer done()
	contestants := append([]bench.Contestant{{Name: glibc, Command: []string{peer}}}, bench.Working(probed, commands)...)
	if len(contestants) < 2 {
		return errors.New("no back end works on this machine")
	}
	sysv := slices.IndexFunc(contestants, func(c bench.Contestant) bool { return strings.HasPrefix(c.Name, port.SysV) })
	if sysv < 0 {
		return errors.New("there is no System V back end to compare with")
	}
	pair := []bench.Contestant{contestants[sysv], contestants[1]}
	if c.quick {
		contestants = contestants[:2]
	}
	tables, err := c.compare("Semaphores", contestants, workloads)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if aim, ok := semaphoreAims[t.Name]; ok {
			c.aim(t.Name+", "+t.Rows[1].Name, glibc, t.Rows[1].TimeRatio, aim)
		}
	}
	c.againstOtherRoutes(tables)
	return c.servers(pair, standard[inC], standard[inC+1])
}

// againstOtherRoutes sets the default back end, which is second in each table,
// against C and against what a Go program would otherwise use.
func (c *comparison) againstOtherRoutes(tables []bench.Table) {
	others := []string{"unnamed via libc", "sysv via syscall", glibc}
	rows := [][]string{append([]string{"Work"}, others...)}
	for _, t := range tables {
		row := []string{t.Name}
		for _, name := range others {
			i := slices.IndexFunc(t.Rows, func(r bench.Row) bool { return r.Name == name && r.Error == "" })
			if i < 0 {
				row = append(row, "-")
				continue
			}
			ratio := t.Rows[1].TimeRatioTo(t.Rows[i])
			row = append(row, fmt.Sprintf("%.2f (%.2f-%.2f)", ratio.Median, ratio.Low, ratio.High))
		}
		rows = append(rows, row)
	}
	fmt.Fprintf(&c.details, "\n## The default back end's time, against each other route's\n\n%s", text.MarkdownTable(rows))
}

// compare runs the workloads, and fails if either of the first two contestants does.
func (c *comparison) compare(title string, contestants []bench.Contestant, workloads []bench.Workload) ([]bench.Table, error) {
	report, err := bench.Run(c.ctx, c.console, contestants, workloads, c.options)
	for _, t := range report.Tables {
		if failure := t.Rows[0].Error + t.Rows[1].Error; failure != "" {
			return nil, errors.New(failure)
		}
	}
	fmt.Fprintf(&c.details, "\n## %s\n\n%s", title, report.Format("markdown"))
	return report.Tables, err
}

func firstCPU() string {
	var allowed unix.CPUSet
	cpu := 0
	for err := unix.SchedGetaffinity(0, &allowed); err == nil && !allowed.IsSet(cpu); {
		cpu++
	}
	return strconv.Itoa(cpu)
}
