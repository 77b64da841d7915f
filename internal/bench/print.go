package bench

import (
	"fmt"
	"math"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// Format returns the report as text, markdown, json or benchstat.
func (r Report) Format(format string) string {
	switch format {
	case "json":
		return text.JSON(r)
	case "benchstat":
		return r.benchstat()
	}
	var b strings.Builder
	b.WriteString(text.Wrap("", fmt.Sprintf("%s, %s. Medians of %d interleaved rounds, with 95%% confidence intervals. Bars show operations a second.",
		r.Target, text.Count(r.CPUs, "CPU"), r.Rounds)))
	for _, t := range r.Tables {
		title := fmt.Sprintf("%s (%d processes)", t.Name, t.Procs)
		if t.Procs == 1 {
			title = t.Name + " (1 process)"
		}
		if format == "markdown" {
			fmt.Fprintf(&b, "\n### %s\n\n%s\n\n%s\n%s\n", title, t.About, text.MarkdownTable(t.cells()), text.Markdown(t.Conclusion))
		} else {
			fmt.Fprintf(&b, "\n%s\n%s%s%s", title, text.Wrap("", t.About), text.Columns(t.cells()), text.Wrap("", t.Conclusion))
		}
		for _, row := range t.Rows {
			if row.Error == "" {
				continue
			}
			failed := row.Name + " failed: " + row.Error
			if format == "markdown" {
				b.WriteString("\n" + text.Markdown(failed) + "\n")
			} else {
				b.WriteString(text.Wrap("", failed))
			}
		}
	}
	return b.String()
}

func (t Table) cells() [][]string {
	best := 0.0
	for _, r := range t.Rows {
		best = max(best, r.OpsPerSec.Median)
	}
	rows := [][]string{{"back end", "chart", "ops/s", "interval", "wake p50", "wake p99", "CPU/op", "slept"}}
	for _, r := range t.Rows {
		if r.Error != "" {
			continue
		}
		slept := "-"
		if r.Slept >= 0 {
			slept = fmt.Sprintf("%.0f%%", 100*r.Slept)
		}
		ops := r.OpsPerSec
		rows = append(rows, []string{
			r.Name, bar(ops.Median / best), count(ops.Median), count(ops.Low) + "-" + count(ops.High),
			Duration(r.WakeP50), Duration(r.WakeP99), Duration(r.CPUPerOp), slept,
		})
	}
	return rows
}

func bar(share float64) string {
	const width = 16
	eighths := max(int(math.Round(share*width*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func scaled(n float64, units ...string) string {
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	return fmt.Sprintf("%.3g%s", n, units[0])
}

func count(n float64) string { return scaled(n, "", "k", "M", "G") }

// Duration prints nanoseconds to three figures.
func Duration(ns float64) string {
	if ns == 0 {
		return "-"
	}
	return scaled(ns, " ns", " µs", " ms", " s")
}

// benchstat returns a line for each round, in the form of "go test -bench".
func (r Report) benchstat() string {
	var b strings.Builder
	p, _ := port.Parse(r.Target)
	fmt.Fprintf(&b, "goos: %s\ngoarch: %s\n", p.OS, p.Arch)
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			if row.Error != "" {
				continue
			}
			name := strings.NewReplacer(" via ", "-", " ", "-").Replace(row.Name)
			for _, s := range row.samples {
				fmt.Fprintf(&b, "BenchmarkSemaphore/workload=%s/backend=%s-%d %.0f %.2f ns/op %.2f cpu-ns/op\n", t.Name, name, r.CPUs, s.ops, s.nsPerOp(), s.cpuPerOp())
			}
		}
	}
	return b.String()
}
