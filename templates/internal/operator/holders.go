//go:build sema && sema_operator && sema_permits

package operator

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/sema"
)

// rangesShown is how many ranges of indexes a holder's line lists. The JSON lists every index.
const rangesShown = 8

// holderLines returns a line for each process, in the order of their lowest indexes.
// Processes that cannot be seen from here share one line.
func holderLines(holders []sema.Holder) (lines []string) {
	var pids []int
	held := map[int][]int{}
	for _, h := range holders {
		if held[h.PID] == nil {
			pids = append(pids, h.PID)
		}
		held[h.PID] = append(held[h.PID], h.Index)
	}
	for _, pid := range pids {
		name := "-"
		if pid != 0 {
			name = strconv.Itoa(pid)
		}
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s", name, len(held[pid]), shortRanges(held[pid])))
	}
	return lines
}

// shortRanges writes ascending indexes in the form "0-3,7".
func shortRanges(indexes []int) string {
	var ranges []string
	for len(indexes) > 0 && len(ranges) < rangesShown {
		n := 1
		for n < len(indexes) && indexes[n] == indexes[0]+n {
			n++
		}
		text := strconv.Itoa(indexes[0])
		if n > 1 {
			text += "-" + strconv.Itoa(indexes[n-1])
		}
		ranges, indexes = append(ranges, text), indexes[n:]
	}
	if len(indexes) > 0 {
		return fmt.Sprintf("%s and %d more, which --json shows", strings.Join(ranges, ","), len(indexes))
	}
	return strings.Join(ranges, ",")
}
