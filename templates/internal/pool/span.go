package pool

import (
	"sort"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// A span is the permits, or the entries, from start up to end.
type span struct{ start, end int }

func (r span) len() int { return r.end - r.start }

// within returns the part of r that is also in other. It may be empty.
func (r span) within(other span) span {
	start := larger(r.start, other.start)
	return span{start, larger(start, base.Min(r.end, other.end))}
}

func total(spans []span) (n int) {
	for _, r := range spans {
		n += r.len()
	}
	return n
}

func sortSpans(spans []span) {
	if len(spans) > 1 { // Even one would cost an allocation.
		sort.Slice(spans, func(i, j int) bool { return spans[i].start < spans[j].start })
	}
}

// A spanSet is a set of permits, as spans that are in order and do not touch.
type spanSet []span

// from returns the spans that end after index.
func (s spanSet) from(index int) spanSet {
	return s[sort.Search(len(s), func(i int) bool { return s[i].end > index }):]
}

// first returns the first part of r that is in the set. It is empty if there is none.
func (s spanSet) first(r span) span {
	if rest := s.from(r.start); len(rest) > 0 {
		return rest[0].within(r)
	}
	return span{}
}

// replace puts the spans of with that are not empty in place of s[i:j].
func (s *spanSet) replace(i, j int, with ...span) {
	var room [2]span
	parts := room[:0]
	for _, r := range with {
		if r.len() > 0 {
			parts = append(parts, r)
		}
	}
	after := (*s)[j:]
	if more := len(parts) - (j - i); more > 0 {
		*s = append(*s, parts[:more]...)
	}
	*s = (*s)[:i+len(parts)+len(after)]
	copy((*s)[i+len(parts):], after)
	copy((*s)[i:], parts)
}

// add adds permits that are not in the set.
func (s *spanSet) add(r span) {
	i := len(*s) - len(s.from(r.start-1))
	j := i
	for ; j < len(*s) && (*s)[j].start <= r.end; j++ {
		r = span{base.Min(r.start, (*s)[j].start), larger(r.end, (*s)[j].end)}
	}
	s.replace(i, j, r)
}

// remove takes out permits that are all in the set.
func (s *spanSet) remove(r span) {
	i := len(*s) - len(s.from(r.start))
	s.replace(i, i+1, span{(*s)[i].start, r.start}, span{r.end, (*s)[i].end})
}
