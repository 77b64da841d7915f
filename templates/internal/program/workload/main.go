//go:build unix || windows

// Package workload is the program that "semaconf bench" runs in each process.
package workload

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/program"
)

// Main runs one process of a workload. Its arguments are
//
//	WORKLOAD DIR INDEX PROCS MICROSECONDS
//
// Process 0 makes the set in DIR, and must be ready before the others start.
// Each prints "ready", starts on a line of input, prints its figures, and ends
// when its input does. So none outlives the program that started it.
func Main(b program.Build, _, args []string) {
	signal.Ignore(syscall.SIGPIPE)
	if err := run(b, args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(b program.Build, args []string) (err error) {
	w := &worker{}
	var micros time.Duration
	if len(args) != 5 {
		return errors.New("this is a benchmark's worker, for semaconf to run")
	}
	if _, err := fmt.Sscan(strings.Join(args[2:], " "), &w.index, &w.procs, &micros); err != nil {
		return err
	}
	load, ok := workloads[args[0]]
	if !ok || w.procs > maxProcs {
		return fmt.Errorf("no workload %q for %d processes", args[0], w.procs)
	}
	path, boardPath := filepath.Join(args[1], "set"), filepath.Join(args[1], "board")
	var opened base.Set
	if w.index == 0 {
		defer func() { _ = harness.RemoveFolder(args[1]) }() // The program that made the folder may have been killed.
		if err := os.WriteFile(boardPath, make([]byte, unsafe.Sizeof(board{})), 0o600); err != nil {
			return err
		}
		opened, err = b.Create(path, base.Config{Len: cmp.Or(load.sems, w.procs)})
		defer func() { _ = b.Remove(path) }() // Create may have failed.
	} else {
		opened, err = b.Open(path)
	}
	if err != nil {
		return err
	}
	for i := range opened.Len() {
		w.sems = append(w.sems, opened.At(i))
	}
	mem, _, err := harness.MapFile(boardPath)
	if err != nil {
		return err
	}
	w.board = (*board)(unsafe.Pointer(&mem[0]))

	// Servers wait with a context that can be cancelled, so the workloads use one too.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	w.ctx = ctx
	fmt.Println("ready")
	in := bufio.NewScanner(os.Stdin)
	if !in.Scan() {
		return nil
	}
	go func() {
		in.Scan()
		cancel()
	}()
	if err := w.measure(load.run, micros*time.Microsecond); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (w *worker) measure(load func(*worker) error, length time.Duration) error {
	w.latencies = make([]uint32, 0, maxLatencies)
	cpuBefore, sleepsBefore := usage()
	began := time.Now()
	w.deadline = began.Add(length)
	if err := load(w); err != nil {
		return err
	}
	elapsed := time.Since(began)
	cpu, sleeps := usage()
	if sleeps >= 0 {
		sleeps -= sleepsBefore
	}
	fmt.Println(w.ops, w.waits, int64(elapsed), int64(cpu-cpuBefore), sleeps, strings.Trim(fmt.Sprint(w.latencies), "[]"))
	return nil
}
