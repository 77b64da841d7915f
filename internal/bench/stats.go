package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// minRounds is the fewest rounds whose range holds the true median 95% of the time.
const minRounds = 6

// An Interval is a median, and a range that holds the true one with at least
// 95% confidence.
type Interval struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// Median uses order statistics, so it assumes nothing of the noise's shape.
func Median(values []float64) Interval {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	// Each value falls below the true median as a fair coin falls heads.
	// So values are trimmed from both ends for as long as the chance of having
	// trimmed away the true median stays small.
	trim, term := 0, math.Pow(0.5, float64(n))
	for tail := term; ; trim++ {
		term *= float64(n-trim) / float64(trim+1)
		tail += term
		if tail > 0.025 {
			break
		}
	}
	return Interval{(sorted[(n-1)/2] + sorted[n/2]) / 2, sorted[trim], sorted[n-1-trim]}
}

// A Row is one contestant on one workload.
type Row struct {
	Name      string   `json:"name"`
	Error     string   `json:"error,omitempty"`
	OpsPerSec Interval `json:"ops_per_second"`
	WakeP50   float64  `json:"wake_p50_ns"` // 0 if no wait was woken
	WakeP99   float64  `json:"wake_p99_ns"`
	CPUPerOp  float64  `json:"cpu_ns_per_op"`
	Slept     float64  `json:"slept"`      // the share of waits; -1 if the system cannot tell
	TimeRatio Interval `json:"time_ratio"` // to the first row, round by round
	CPURatio  Interval `json:"cpu_ratio"`

	samples []sample
}

func (s sample) nsPerOp() float64  { return s.elapsed / s.ops }
func (s sample) cpuPerOp() float64 { return max(s.cpu, 1) / s.ops }

// slept counts the times that a process gave up its processor. A few are the
// Go runtime's own, so it errs on the high side.
func (s sample) slept() float64 {
	if s.sleeps < 0 {
		return -1
	}
	return min(s.sleeps/max(s.waits, 1), 1)
}

func (r Row) median(of func(round int, s sample) float64) Interval {
	var values []float64
	for round, s := range r.samples {
		values = append(values, of(round, s))
	}
	return Median(values)
}

func (r *Row) summarise(base Row) {
	r.OpsPerSec = r.median(func(_ int, s sample) float64 { return 1e9 / s.nsPerOp() })
	r.CPUPerOp = r.median(func(_ int, s sample) float64 { return s.cpuPerOp() }).Median
	r.Slept = r.median(func(_ int, s sample) float64 { return s.slept() }).Median
	r.TimeRatio = r.TimeRatioTo(base)
	r.CPURatio = r.median(func(i int, s sample) float64 { return s.cpuPerOp() / base.samples[i].cpuPerOp() })
	var latencies []float64
	for _, s := range r.samples {
		latencies = append(latencies, s.latencies...)
	}
	slices.Sort(latencies)
	if len(latencies) > 0 {
		r.WakeP50, r.WakeP99 = latencies[len(latencies)/2], latencies[len(latencies)*99/100]
	}
}

func (t *Table) summarise() {
	first := slices.IndexFunc(t.Rows, func(r Row) bool { return r.Error == "" })
	if first < 0 {
		t.Conclusion = "Nothing ran."
		return
	}
	var alike, unlike []string
	for i := range t.Rows {
		r := &t.Rows[i]
		if r.Error != "" {
			continue
		}
		r.summarise(t.Rows[first])
		switch ratio := r.TimeRatio; {
		case i == first:
		case ratio.Low <= 1 && 1 <= ratio.High:
			alike = append(alike, r.Name)
		default:
			unlike = append(unlike, fmt.Sprintf("%s takes %.3g times as long", r.Name, ratio.Median))
		}
	}
	if len(alike) > 0 {
		unlike = append(unlike, "no measurable difference for "+strings.Join(alike, ", "))
	}
	t.Conclusion = "There is nothing to compare it with."
	if len(unlike) > 0 {
		t.Conclusion = fmt.Sprintf("Against %s: %s.", t.Rows[first].Name, strings.Join(unlike, "; "))
	}
}

// TimeRatioTo compares the row's time for an operation with base's, round by round.
func (r Row) TimeRatioTo(base Row) Interval {
	return r.median(func(round int, s sample) float64 { return s.nsPerOp() / base.samples[round].nsPerOp() })
}

// hasWoken reports whether every round measured a time to wake, as WakeRatio needs.
func (r Row) hasWoken() bool {
	return !slices.ContainsFunc(r.samples, func(s sample) bool { return len(s.latencies) == 0 })
}

// WakeRatio compares the row's median time to wake with base's, round by round.
func (r Row) WakeRatio(base Row) Interval {
	return r.median(func(round int, s sample) float64 {
		return Median(s.latencies).Median / Median(base.samples[round].latencies).Median
	})
}
