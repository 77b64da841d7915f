package pool

import (
	"math/rand"
	"reflect"
	"testing"
)

// spansOf returns the runs of indexes below size that are in the set.
func spansOf(set map[int]bool, size int) spanSet {
	spans := spanSet{}
	for i := 0; i < size; i++ {
		if set[i] && set[i-1] {
			spans[len(spans)-1].end++
		} else if set[i] {
			spans = append(spans, span{i, i + 1})
		}
	}
	return spans
}

func TestSpanSetAgreesWithAMap(t *testing.T) {
	const size = 40
	random, set, model := rand.New(rand.NewSource(1)), spanSet{}, map[int]bool{}
	for step := 0; step < 20_000; step++ {
		// The span is all in the set or all outside it, as add and remove require.
		start := random.Intn(size)
		r, wasIn := span{start, start}, model[start]
		for most := 1 + random.Intn(8); r.len() < most && r.end < size && model[r.end] == wasIn; r.end++ {
			model[r.end] = !wasIn
		}
		if wasIn {
			set.remove(r)
		} else {
			set.add(r)
		}
		if want := spansOf(model, size); !reflect.DeepEqual(set, want) {
			t.Fatalf("step %d, on %v: the set is %v, want %v", step, r, set, want)
		}

		start = random.Intn(size)
		asked, want := span{start, start + random.Intn(10)}, span{start, start}
		for want.start < asked.end && !model[want.start] {
			want = span{want.start + 1, want.start + 1}
		}
		for want.end < asked.end && model[want.end] {
			want.end++
		}
		if got := set.first(asked); got != want && (got.len() != 0 || want.len() != 0) {
			t.Fatalf("step %d: the first of %v in %v is %v, want %v", step, asked, set, got, want)
		}
	}
}
