// Package probe runs a probe that has been built, here or through a runner, and
// turns its report into a Result. It also has the file in which results travel
// between machines. Kits carry it, so it imports only what they also carry.
package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// A Verdict is what a probe found.
type Verdict string

// These are the verdicts. Package detect, which is public, documents each one.
const (
	Works       Verdict = "works"
	Unsupported Verdict = "unsupported"
	Broken      Verdict = "broken"
	Blocked     Verdict = "blocked"
	Skipped     Verdict = "skipped"
)

// Conclusive reports whether v is Works, Unsupported or Broken.
func (v Verdict) Conclusive() bool { return v == Works || v == Unsupported || v == Broken }

// Native is the Runner of a probe that ran directly on the machine's kernel.
const Native = "native"

// A Result is the outcome for one back end on one port. Package detect has a
// public copy, which documents the fields.
type Result struct {
	Target  string  `json:"target"`
	Kind    string  `json:"kind"`
	Via     string  `json:"via"`
	Verdict Verdict `json:"verdict"`

	Step   string `json:"step"`
	Errno  string `json:"errno"`
	Runner string `json:"runner"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`

	Emulated bool     `json:"emulated"`
	Link     []string `json:"link,omitempty"`
	Costs    *Costs   `json:"costs,omitempty"`
	Digest   string   `json:"digest,omitempty"`
}

// Costs is what a back end uses and can do, as the probe measured it.
// None of it depends on the machine's limits.
type Costs struct {
	Bytes       int  `json:"bytes"`
	Descriptors int  `json:"descriptors"`
	Mappings    int  `json:"mappings"`
	SysVSets    int  `json:"sysv_sets"`
	TimedWait   bool `json:"timed_wait"`
	Value       bool `json:"value"`
}

// String describes the costs in a few words.
func (c Costs) String() string {
	var uses []string
	for _, use := range []struct {
		n    int
		what string
	}{{c.Bytes, "byte"}, {c.Descriptors, "descriptor"}, {c.Mappings, "mapping"}} {
		if use.n > 0 {
			uses = append(uses, text.Count(use.n, use.what))
		}
	}
	var parts []string
	if len(uses) > 0 {
		parts = append(parts, strings.Join(uses, " and ")+" per semaphore")
	}
	if c.SysVSets > 0 {
		parts = append(parts, text.Count(c.SysVSets, "System V set")+" per set")
	}
	if c.Descriptors == 0 && c.Mappings == 0 && c.SysVSets == 0 {
		parts = append(parts, "no descriptor or mapping of its own")
	}
	return strings.Join(append(parts, having(c.TimedWait, "timed wait"), having(c.Value, "value")), ", ")
}

func having(has bool, feature string) string {
	if has {
		return feature
	}
	return "no " + feature
}

// Cause says where and how the probe failed, as in "ENOSYS at create".
// It is empty if the verdict is Works.
func (r Result) Cause() string {
	if r.Verdict == Works {
		return ""
	}
	return fmt.Sprintf("%s at %s", cmp.Or(r.Errno, "stopped"), r.Step)
}

// Backend returns the back end that r is about.
func (r Result) Backend() port.Backend { return port.Backend{Kind: r.Kind, Via: r.Via} }

// Compare orders results by target, kind and route.
func Compare(a, b Result) int {
	return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Via, b.Via))
}

// Describe returns the lines for r, in the manner of a configure script.
func (r Result) Describe(paint func(string) string) string {
	return r.describe(r.Backend().String(), paint)
}

// Summary returns the verdict on one line. It holds only plain names, and none of a probe's own words.
func (r Result) Summary() string {
	return strings.TrimSpace(r.checking(r.Backend().String()) + string(r.Verdict) + " " + r.note())
}

func (r Result) checking(subject string) string {
	return fmt.Sprintf("checking %s on %s... ", subject, r.Target)
}

// note returns what follows the verdict in brackets, if anything does.
func (r Result) note() string {
	var notes []string
	if r.Verdict != Works {
		notes = append(notes, r.Cause())
	} else if len(r.Link) > 0 {
		notes = append(notes, "with "+strings.Join(r.Link, " "))
	}
	switch {
	case r.Emulated && r.Runner != Native:
		notes = append(notes, "emulated by "+r.Runner)
	case r.Emulated:
		notes = append(notes, "emulated")
	case r.Runner != Native && r.Runner != "":
		notes = append(notes, "through "+r.Runner)
	}
	if notes == nil {
		return ""
	}
	return "(" + strings.Join(notes, "; ") + ")"
}

func (r Result) describe(subject string, paint func(string) string) string {
	line := r.checking(subject) + paint(string(r.Verdict))
	if note := r.note(); note != "" {
		// Colour takes no room, so the verdict is measured without it.
		if len(r.checking(subject))+len(r.Verdict)+1+len(note) > text.Screen {
			line += "\n   "
		}
		line += " " + note
	}
	if r.Verdict == Works {
		return line + "\n"
	}
	return line + "\n" + text.Wrap("    ", r.Detail) + text.Wrap("    ", "remedy: "+r.Remedy)
}

// RanAndFailed reports whether some of a port's probes started and none works.
func RanAndFailed(ofOnePort []Result) bool {
	return slices.ContainsFunc(ofOnePort, func(r Result) bool { return r.Verdict != Skipped && r.Step != "start" }) &&
		!slices.ContainsFunc(ofOnePort, func(r Result) bool { return r.Verdict == Works })
}
