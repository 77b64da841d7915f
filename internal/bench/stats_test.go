package bench

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestIntervalHoldsTheMedian(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rounds := range []int{minRounds, 9, 15, 100} {
		const trials, median = 2000, 0.693147 // of the exponential distribution
		held := 0
		for range trials {
			values := make([]float64, rounds)
			for i := range values {
				values[i] = random.ExpFloat64()
			}
			if in := Median(values); in.Low <= median && median <= in.High {
				held++
			}
		}
		if share := float64(held) / trials; share < 0.945 || share > 0.99 {
			t.Errorf("with %d rounds, the interval held the median %.3f of the time", rounds, share)
		}
	}
}

func TestConclusionAndFormats(t *testing.T) {
	row := func(name string, nsPerOp ...float64) Row {
		r := Row{Name: name}
		for _, ns := range nsPerOp {
			r.samples = append(r.samples, sample{ops: 10, waits: 10, sleeps: 5, elapsed: 10 * ns, cpu: 10 * ns, latencies: []float64{1000, 2000}})
		}
		return r
	}
	table := Table{Workload: Workloads(20)[0], Rows: []Row{
		row("a via x", 100, 100, 200, 100, 100, 100), row("b", 104, 99, 210, 104, 104, 104), row("c", 200, 200, 400, 200, 200, 200), {Name: "d", Error: "no room"},
	}}
	table.summarise()
	if want := "Against a via x: c takes 2 times as long; no measurable difference for b."; table.Conclusion != want {
		t.Errorf("got %q, want %q", table.Conclusion, want)
	}
	report := Report{Target: "linux/amd64", CPUs: 2, Tables: []Table{table}}
	testenv.Contains(t, report.Format("text"), "uncontended  10M/s  9.62M/s  5M/s  failed", "None is measurably the fastest", "d failed in uncontended: no room")
	testenv.Contains(t, report.Format("markdown"), "not what servers do", "| c | "+strings.Repeat("█", 8)+" | 5M | 2.5M-5M | 2 µs | 2 µs | 200 ns | 50% |")
	testenv.Contains(t, report.Format("benchstat"), "BenchmarkSemaphore/workload=uncontended/backend=a-x-2 10 200.00 ns/op")
}
