//go:build unix || windows

package operator

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/text"
)

// The text lists this many semaphores, and this many ranges for each holder. The JSON lists them all.
const (
	semaphoresShown = 20
	rangesShown     = 8
)

func (d *description) text() string {
	kind := fmt.Sprintf("%s, made for %q", d.Kind, d.ABI)
	switch {
	case d.Type == "c-draft" && d.ABI == "":
		kind = "not yet written"
	case d.Type == "c-draft", d.Type == "c-set":
		kind += " by sema.h"
	}
	facts := [][]string{
		{"path", d.Path},
		{"kind", kind},
		{"state", d.State + ": " + d.Why},
		{"owner", fmt.Sprint("user ", d.Owner)},
		{"mode", d.Mode},
	}
	if !d.Created.IsZero() {
		facts = append(facts, []string{"created", d.Created.Format(time.RFC3339)})
	}
	if d.InUse != nil {
		facts = append(facts, []string{"in use", map[bool]string{true: "yes", false: "no"}[*d.InUse]})
	}
	if d.Draft != "" {
		facts = append(facts, []string{"draft", d.Draft})
	}
	var table string
	switch {
	case d.PoolDescription != nil:
		facts = append(facts, []string{"size", strconv.Itoa(d.Size)}, []string{"held", strconv.Itoa(len(d.Holders))}, []string{"waiting", fmt.Sprint(d.Waiting, " (processes)")})
		table = "\n" + holderTable(d.Holders)
	case len(d.Semaphores) > 0:
		facts = append(facts, []string{"semaphores", strconv.Itoa(len(d.Semaphores))})
		table = "\n" + semaphoreTable(d.Semaphores)
	}
	return text.Lines(text.Columns(facts) + table)
}

func semaphoreTable(all []semaphoreDescription) string {
	rows := [][]string{{"INDEX", "COUNT", "WAITERS", "SYSTEM NAME"}}
	for _, s := range all[:min(len(all), semaphoresShown)] {
		rows = append(rows, []string{strconv.Itoa(s.Index), orUnknown(s.Count), orUnknown(s.Waiters), systemName(s)})
	}
	if len(all) > semaphoresShown {
		return text.Columns(rows) + fmt.Sprintf("... and %d more, which --json shows\n", len(all)-semaphoresShown)
	}
	return text.Columns(rows)
}

func orUnknown(n *int) string {
	if n == nil {
		return "-"
	}
	return strconv.Itoa(*n)
}

func systemName(s semaphoreDescription) string {
	switch {
	case s.ID != nil:
		return fmt.Sprintf("key %s, ID %d, number %d", s.Key, *s.ID, s.Number)
	case s.Number != 0:
		return fmt.Sprintf("key %s, number %d", s.Key, s.Number)
	case s.Key != "":
		return "key " + s.Key
	case s.Offset != 0:
		return fmt.Sprintf("offset %d in the file", s.Offset)
	}
	return cmp.Or(s.Name, "-")
}

// byProcess returns each process's first permit, and all its indexes.
// Processes that cannot be seen from here count as one.
func byProcess(holders []holder) (processes []holder, held map[int][]int) {
	held = map[int][]int{}
	for _, h := range holders {
		if held[h.PID] == nil {
			processes = append(processes, h)
		}
		held[h.PID] = append(held[h.PID], h.Index)
	}
	return processes, held
}

func holderTable(holders []holder) string {
	rows := [][]string{{"PID", "COMMAND", "HELD", "INDEXES"}}
	processes, held := byProcess(holders)
	for _, p := range processes {
		pid := "-"
		if p.PID != 0 {
			pid = strconv.Itoa(p.PID)
		}
		rows = append(rows, []string{pid, cmp.Or(text.Line(p.Command), "-"), strconv.Itoa(len(held[p.PID])), shortRanges(held[p.PID])})
	}
	return text.Columns(rows)
}

// holderNames lists the holders for a sentence.
func holderNames(holders []holder) string {
	var names []string
	processes, _ := byProcess(holders)
	for _, p := range processes {
		switch {
		case p.PID == 0:
			names = append(names, "a process that cannot be seen from here")
		case p.Command == "":
			names = append(names, fmt.Sprint("process ", p.PID))
		default:
			names = append(names, fmt.Sprintf("process %d (%s)", p.PID, text.Line(p.Command)))
		}
	}
	return strings.Join(names, ", ")
}

// shortRanges writes ascending indexes in the form "0-3,7".
func shortRanges(indexes []int) string {
	var ranges []string
	for len(indexes) > 0 && len(ranges) < rangesShown {
		n := 1
		for n < len(indexes) && indexes[n] == indexes[0]+n {
			n++
		}
		words := strconv.Itoa(indexes[0])
		if n > 1 {
			words += "-" + strconv.Itoa(indexes[n-1])
		}
		ranges, indexes = append(ranges, words), indexes[n:]
	}
	if len(indexes) > 0 {
		return fmt.Sprintf("%s and %d more, which --json shows", strings.Join(ranges, ","), len(indexes))
	}
	return strings.Join(ranges, ",")
}
