package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// A sample is one round of one contestant, summed over its processes.
type sample struct {
	ops, waits   float64
	elapsed, cpu float64 // nanoseconds
	sleeps       float64 // negative if the system does not count them
	latencies    []float64
}

// runRound starts fresh processes, so that no round inherits another's luck.
func runRound(ctx context.Context, c Contestant, w Workload, length time.Duration) (s sample, err error) {
	dir, err := tempDir()
	if err != nil {
		return s, err
	}
	ctx, cancel := context.WithTimeout(ctx, length+time.Minute)
	var workers []*worker
	defer func() {
		cancel()
		for _, w := range workers {
			_ = w.cmd.Wait() // The worker has already given its figures or its error.
		}
		_ = os.RemoveAll(dir) // A temporary folder that stays does no harm.
	}()
	for i := range w.Procs {
		args := []string{w.Worker, dir, strconv.Itoa(i), strconv.Itoa(w.Procs), strconv.FormatInt(length.Microseconds(), 10)}
		started, err := startWorker(ctx, slices.Concat(w.Prefix, c.Command, args))
		if err != nil {
			return s, err
		}
		workers = append(workers, started)
		if _, err := started.line(); err != nil {
			return s, err
		}
	}
	if w.Busy {
		stop := occupyCores()
		defer stop()
	}
	for _, w := range slices.Backward(workers) { // Process 0 starts the work, so it is told last.
		_, _ = io.WriteString(w.in, "go\n") // If the worker is dead, the next read fails.
	}
	for _, w := range workers {
		line, err := w.line()
		if err == nil {
			err = s.add(line)
		}
		if err != nil {
			return s, err
		}
	}
	if s.ops == 0 {
		return s, fmt.Errorf("no operation finished in %v; give it longer with --time", length)
	}
	return s, nil
}

// occupyCores runs a loop on every core until stop is called.
func occupyCores() (stop func()) {
	var stopped atomic.Bool
	for range runtime.NumCPU() {
		go func() {
			for !stopped.Load() {
				continue
			}
		}()
	}
	return func() { stopped.Store(true) }
}

// tempDir keeps a disk out of the figures where it can.
func tempDir() (string, error) {
	if runtime.GOOS == "linux" {
		if dir, err := os.MkdirTemp("/dev/shm", "semaconf-bench-"); err == nil {
			return dir, nil
		}
	}
	return os.MkdirTemp("", "semaconf-bench-")
}

// add reads "OPS WAITS ELAPSED CPU SLEEPS LATENCY...".
func (s *sample) add(line string) error {
	var figures []float64
	for _, word := range strings.Fields(line) {
		if n, err := strconv.ParseFloat(word, 64); err == nil {
			figures = append(figures, n)
		}
	}
	if len(figures) < 5 {
		return fmt.Errorf("a worker printed %q", text.Clip(line, 80))
	}
	s.ops += figures[0]
	s.waits += figures[1]
	s.elapsed = max(s.elapsed, figures[2])
	s.cpu += figures[3]
	s.sleeps += figures[4]
	s.latencies = append(s.latencies, figures[5:]...)
	return nil
}

type worker struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

func startWorker(ctx context.Context, command []string) (w *worker, err error) {
	w = &worker{cmd: exec.CommandContext(ctx, command[0], command[1:]...)}
	w.cmd.Stderr = &w.stderr
	if w.in, err = w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.out = bufio.NewReader(out)
	// A worker must live to remove its set. So it is asked to end rather than killed,
	// and Ctrl-C does not reach it.
	probe.OwnGroup(w.cmd)
	w.cmd.Cancel, w.cmd.WaitDelay = w.in.Close, 5*time.Second
	return w, w.cmd.Start()
}

func (w *worker) line() (string, error) {
	line, err := w.out.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%w: %s", cmp.Or(w.cmd.Wait(), err), text.Clip(w.stderr.String(), 400))
	}
	return line, nil
}
