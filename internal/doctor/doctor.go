// Package doctor tells whether a set of semaphores fits on this machine now,
// and what to change if it does not. It leaves nothing changed.
// Kits carry it, so it imports only what they also carry.
package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// These repeat the generated package's own figures. A test checks that they agree.
const (
	maxLen     = 1 << 20 // semaphores in a set
	maxSpan    = 31999   // of them in one System V set, beside the one that holds its stamp
	headerSize = 128
	slotSize   = 128
)

// A Request is a question about this machine.
type Request struct {
	Need    int      // semaphores in one set; 0 asks only for the headroom
	Kind    string   // empty for Default
	Default string   // the kind that is planned for this machine
	Dir     string   // where the set's file will be, if the user said
	Self    []string // the command that starts this program again, for trials

	TryWake func(dir string) probe.Result // runs the futex's probe in a folder; may be nil
}

// A Report is the answer.
type Report struct {
	Target string `json:"target"`
	Need   int    `json:"need"`
	Fits   bool   `json:"fits"` // with no Need, whether there is room for one
	Outlook
	Commands []string  `json:"commands"` // that would make it fit
	Warnings []string  `json:"warnings"`
	Others   []Outlook `json:"others,omitempty"` // the other kinds, if neither Need nor Kind was given
}

// An Outlook is how one kind stands.
type Outlook struct {
	Kind     string  `json:"kind"`
	Headroom int     `json:"headroom"` // the longest set that fits
	Limits   []Limit `json:"limits"`
}

// A Limit is one thing that a set can run out of.
type Limit struct {
	Name   string `json:"name"`
	Value  int64  `json:"value"`
	Used   int64  `json:"used"`
	Needed int64  `json:"needed"` // the least Value with which the set fits, counting Used
}

func (l Limit) short() bool { return l.Needed > l.Value }

// A resource is a group of limits, as read at one time.
type resource interface {
	limits(n int64) []Limit
	remedy(n int64) []string // commands, for an n that does not fit
}

// Examine answers the request for this machine.
func Examine(req Request) (Report, error) {
	return machine{port: port.Host(), root: "/", uid: os.Geteuid(), run: runTool, self: req.Self}.examine(req)
}

func (m machine) examine(req Request) (Report, error) {
	if req.Need < 0 {
		return Report{}, fmt.Errorf("--need %d is negative", req.Need)
	}
	kind := cmp.Or(req.Kind, req.Default)
	if kind == port.None {
		return Report{}, fmt.Errorf("no kind of semaphore is planned for %s, so there is nothing to fit; name one with --kind", m.port)
	}
	resources, err := m.resources(kind, req.Dir)
	if err != nil {
		return Report{}, err
	}
	n := max(req.Need, 1)
	warnings := m.warnings(kind, n)
	// Where no set can be made at all, a trial would only say so again.
	if req.Dir != "" && req.TryWake != nil && m.usesFutex(kind) && outlook(kind, resources, 1).Headroom > 0 {
		failed, notes := judgeWake(req.Dir, req.TryWake(req.Dir))
		resources, warnings = append(resources, failed...), append(warnings, notes...)
	}
	r := Report{Target: m.port.String(), Need: req.Need, Outlook: outlook(kind, resources, n), Commands: []string{}, Warnings: warnings}
	r.Fits = n <= r.Headroom
	for _, res := range resources {
		if n <= maxLen && slices.ContainsFunc(res.limits(int64(n)), Limit.short) {
			r.Commands = append(r.Commands, res.remedy(int64(n))...)
		}
		if s, isSysV := res.(sysv); isSysV {
			r.Warnings = append(r.Warnings, s.stranded(int64(n))...)
		}
	}
	if n > maxLen {
		r.Warnings = append(r.Warnings, fmt.Sprintf("One set holds at most %d semaphores, whatever the system allows. Use several.", maxLen))
	}
	for _, other := range port.Kinds {
		if req.Need == 0 && req.Kind == "" && other != kind {
			if resources, err := m.resources(other, req.Dir); err == nil {
				r.Others = append(r.Others, outlook(other, resources, 1))
			}
		}
	}
	return r, nil
}

func outlook(kind string, resources []resource, n int) Outlook {
	limits := func(n int) []Limit {
		all := []Limit{}
		for _, res := range resources {
			all = append(all, res.limits(int64(n))...)
		}
		return all
	}
	headroom := sort.Search(maxLen, func(i int) bool { return slices.ContainsFunc(limits(i+1), Limit.short) })
	return Outlook{Kind: kind, Headroom: headroom, Limits: limits(min(n, maxLen))}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
