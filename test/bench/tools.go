//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/bench"
	"github.com/semaconf/semaconf/internal/text"
)

// A tool is timed in an empty folder each round, unless it is meant to be warm.
type tool struct {
	name      string
	command   []string
	warmDir   string
	aim       float64
	time, cpu []float64
}

// beyond returns how much longer t took than base, in each round.
func (t *tool) beyond(base *tool) (extra []float64) {
	for round := range t.time {
		extra = append(extra, t.time[round]-base.time[round])
	}
	return extra
}

func (c *comparison) tools() error {
	peers, semaconf, module := filepath.Join(c.dir, "peers"), filepath.Join(c.dir, "semaconf"), filepath.Join(c.dir, "module")
	for _, setUp := range [][]string{
		{"cp", "-R", "test/bench/peers", peers},
		{"sh", "-c", `cd "$0" && autoconf`, peers},
		{"go", "build", "-o", semaconf, "./cmd/semaconf"},
		{semaconf, "init", "--lang", "c", filepath.Join(peers, "glue", "semaphores")},
		{"sh", "-c", `mkdir "$0" && cd "$0" && go mod init sema && echo "package sema" > doc.go && "$1" generate`, module, semaconf},
	} {
		if _, err := c.command(".", setUp...); err != nil {
			return err
		}
	}
	bare := &tool{name: "CMake, first configure with no check", command: []string{"cmake", filepath.Join(peers, "bare")}}
	glue := &tool{name: "CMake, first configure with semaconf's folder", command: []string{"cmake", filepath.Join(peers, "glue")}}
	tools := []*tool{
		{name: "CMake, first configure", command: []string{"cmake", peers}},
		bare,
		glue,
		{name: "Meson, first setup", command: []string{"meson", "setup", ".", peers}},
		{name: "Autoconf's configure script", command: []string{filepath.Join(peers, "configure")}},
		// A new cache folder has the probes built again, but not the standard library.
		{name: "semaconf generate, with a lock and an empty probe cache", command: []string{"sh", "-c", `SEMACONF_CACHE=$PWD/.cache exec "$0" generate --out "$1"`, semaconf, module}, aim: 0.15},
		{name: "semaconf generate, first", command: []string{"sh", "-c", `printf 'module sema\n\ngo 1.21\n' > go.mod && SEMACONF_CACHE=$PWD/.cache exec "$0" generate`, semaconf}, aim: 3},
		{name: "semaconf probe --format sh, with CFLAGS in a new folder", command: []string{"sh", "-c", `SEMACONF_CACHE=$PWD/.cache CFLAGS='-O2 -g' exec "$0" probe --format sh`, semaconf}, aim: 0.7},
		{name: "semaconf check", command: []string{semaconf, "check"}, warmDir: module, aim: 1.2},
	}
	for round := range c.options.Rounds {
		c.console.Notef("tools: round %d of %d", round+1, c.options.Rounds)
		for turn := range tools {
			if err := c.timeTool(tools[(turn+round)%len(tools)]); err != nil {
				return err
			}
		}
	}
	rows := [][]string{{"Tool", "Time", "CPU", "Time against CMake"}}
	for _, t := range tools {
		ratio := ratios(t.time, tools[0].time)
		rows = append(rows, []string{t.name, bench.Duration(bench.Median(t.time).Median), bench.Duration(bench.Median(t.cpu).Median), fmt.Sprintf("%.2f", ratio.Median)})
		if t.aim != 0 {
			c.aim(t.name, tools[0].name, ratio, t.aim)
		}
	}
	c.aim("What semaconf's folder adds to a first CMake configure", "what three run checks add", ratios(glue.beyond(bare), tools[0].beyond(bare)), 1)
	peak, err := peakMemory(exec.CommandContext(c.ctx, semaconf, "generate", "--out", module))
	fmt.Fprintf(&c.details, "\n## Tools\n\n%s\nGenerate's own process peaked at %s.\n", text.MarkdownTable(rows), peak)
	return err
}

func (c *comparison) timeTool(t *tool) (err error) {
	dir := t.warmDir
	if dir == "" {
		if dir, err = os.MkdirTemp(c.dir, "build"); err != nil {
			return err
		}
	}
	began := time.Now()
	state, err := c.command(dir, t.command...)
	if err == nil {
		t.time, t.cpu = append(t.time, float64(time.Since(began))), append(t.cpu, float64(state.UserTime()+state.SystemTime()))
	}
	return err
}

// peakMemory watches the kernel's high-water mark for the process alone.
// The figure from wait would include the go command and the linker.
func peakMemory(cmd *exec.Cmd) (string, error) {
	if err := cmd.Start(); err != nil {
		return "", err
	}
	kibibytes := 0
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, rest, running := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(rest, &kibibytes); !running || err != nil {
			return fmt.Sprintf("%d MB", kibibytes*1024/1e6), cmd.Wait()
		}
		time.Sleep(200 * time.Microsecond)
	}
}
