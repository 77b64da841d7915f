package bench

import (
	"fmt"
	"math"
	"slices"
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
	case "markdown":
		return r.markdown()
	}
	return r.summary()
}

// summary has a row for each workload and a column for each contestant.
func (r Report) summary() string {
	kinds, routes := []string{""}, []string{"WORKLOAD"}
	for _, row := range r.Tables[0].Rows {
		kind, via, _ := strings.Cut(row.Name, " via ")
		kinds, routes = append(kinds, kind), append(routes, via)
	}
	rows, failures := [][]string{kinds, routes}, ""
	var winners []string
	won := map[string][]string{}
	for _, t := range r.Tables {
		cells := []string{t.Name}
		for _, row := range t.Rows {
			switch {
			case row.Error != "":
				cells = append(cells, "failed")
				failures += text.Wrap("", row.Name+" failed in "+t.Name+": "+row.Error)
			case t.ByWake:
				cells = append(cells, Duration(row.WakeP50))
			default:
				cells = append(cells, count(row.OpsPerSec.Median)+"/s")
			}
		}
		rows = append(rows, cells)
		winner := t.winner()
		if won[winner] == nil {
			winners = append(winners, winner)
		}
		won[winner] = append(won[winner], t.Name)
	}
	conclusion := ""
	for _, winner := range winners {
		conclusion += text.Wrap("", winner+" in "+strings.Join(won[winner], ", ")+".")
	}
	return text.Columns(rows) + "\n" + conclusion + failures + "\n" + text.Wrap("", fmt.Sprintf(
		"These are operations a second, or the time to wake, as medians of %d rounds on %s with %s. --format markdown describes the workloads, and adds intervals.",
		r.Rounds, r.Target, text.Count(r.CPUs, "CPU")))
}

// winner names the contestant that is measurably ahead of every other, if one is.
func (t Table) winner() string {
	ran := slices.DeleteFunc(slices.Clone(t.Rows), func(r Row) bool { return r.Error != "" })
	for _, row := range ran {
		beaten := 0
		for _, other := range ran {
			if t.ByWake && other.hasWoken() && row.hasWoken() && other.WakeRatio(row).Low > 1 || !t.ByWake && other.TimeRatioTo(row).Low > 1 {
				beaten++
			}
		}
		if beaten > 0 && beaten == len(ran)-1 {
			return "Fastest is " + row.Name
		}
	}
	return "None is measurably the fastest"
}

func (r Report) markdown() string {
	var b strings.Builder
	b.WriteString(text.Wrap("", fmt.Sprintf("%s, %s. Medians of %d interleaved rounds, with 95%% confidence intervals. Bars show operations a second. "+
		"Ratios are taken within each round, so on a noisy machine they differ from the ratios of the medians.", r.Target, text.Count(r.CPUs, "CPU"), r.Rounds)))
	for _, t := range r.Tables {
		title := fmt.Sprintf("%s (%d processes)", t.Name, t.Procs)
		if t.Procs == 1 {
			title = t.Name + " (1 process)"
		}
		fmt.Fprintf(&b, "\n### %s\n\n%s\n\n%s\n%s\n", title, t.About, text.MarkdownTable(t.cells()), text.Markdown(t.Conclusion))
		for _, row := range t.Rows {
			if row.Error != "" {
				b.WriteString("\n" + text.Markdown(row.Name+" failed: "+row.Error) + "\n")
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
