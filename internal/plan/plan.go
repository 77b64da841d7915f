// Package plan chooses a back end for each port, from the settings and the
// lock alone. It does no I/O.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/settings"
)

// What a claim rests on.
const (
	probed   = "probed"
	emulated = "emulated"
	assumed  = "assumed"
)

// A Candidate is one kind in a port's order of preference.
type Candidate struct {
	Backend  port.Backend // with no Via if the kind has no route on the port
	Origin   settings.Origin
	Usable   bool
	Verdict  detect.Verdict // empty if there is no back end to judge
	Evidence string
	Why      string
	Result   detect.Result // from the lock, if Evidence is not assumed
}

// A Choice is the decision for one port.
type Choice struct {
	Port       port.Port
	Policy     settings.Policy
	Candidates []Candidate
	Unlisted   []Candidate // kinds that the port has and the order leaves out
	Candidate              // the winner; of kind "none" if there is no back end

	Cgo    bool
	Link   []string
	Reason string
	Source string
	Err    error // why the settings cannot be met
}

// Make chooses for every target. Its error names each one that cannot be met.
func Make(s *settings.Settings, l *lock.Lock) ([]Choice, error) {
	var choices []Choice
	var failed port.Groups
	for _, p := range s.Targets() {
		c := Choose(p, s, l)
		if choices = append(choices, c); c.Err != nil {
			failed.Add(c.Err.Error(), p)
		}
	}
	var errs []error
	for _, reason := range failed.Messages {
		errs = append(errs, fmt.Errorf("%s: %s", failed.Ports(reason), reason))
	}
	return choices, errors.Join(errs...)
}

// Choose decides for one port.
func Choose(p port.Port, s *settings.Settings, l *lock.Lock) Choice {
	c := Choice{Port: p, Policy: s.Policy(p), Candidate: Candidate{Backend: port.Backend{Kind: port.None}, Evidence: assumed}}
	order := c.Policy.Order
	if c.Policy.Require.Value != "" {
		order = []settings.Setting{c.Policy.Require}
	} else if len(order) == 0 { // a new system, of which nothing is said
		for _, kind := range port.Kinds {
			order = append(order, settings.Setting{Value: kind, Origin: settings.Origin{Layer: settings.BuiltIn}})
		}
	}
	for _, kind := range order {
		c.Candidates = append(c.Candidates, judge(p, kind, c.Policy, l))
	}
	for _, kind := range port.Kinds {
		listed := slices.ContainsFunc(order, func(s settings.Setting) bool { return s.Value == kind })
		if other := judge(p, settings.Setting{Value: kind}, c.Policy, l); !listed && other.Verdict != "" {
			c.Unlisted = append(c.Unlisted, other)
		}
	}
	winner := slices.IndexFunc(c.Candidates, func(c Candidate) bool { return c.Usable })
	if winner < 0 {
		c.Err = c.noWinner()
		c.Reason = c.Err.Error()
		return c
	}
	c.Candidate = c.Candidates[winner]
	if c.Cgo = p.NeedsCgo(c.Backend); c.Cgo {
		c.Link = slices.DeleteFunc(slices.Clone(port.LinkFlags), func(flag string) bool {
			return !slices.Contains(c.Result.Link, flag) && (c.Backend.Kind == port.SysV || !slices.Contains(c.Policy.Link, flag))
		})
	}
	c.explain(c.Candidates[:winner])
	if s.Flags.Strict && c.Evidence == assumed && c.Backend.Kind != port.None {
		c.Err = errors.New("--strict, but no probe of its back end is recorded; run `semaconf probe --write` or import a kit's result")
	}
	return c
}

// route returns the back end that a kind means on a port.
func route(p port.Port, kind string, policy settings.Policy) port.Backend {
	if libc := (port.Backend{Kind: kind, Via: port.Libc}); policy.Via.Value == port.Libc && p.Has(libc) {
		return libc
	}
	for _, b := range p.Backends() {
		if b.Kind == kind {
			return b
		}
	}
	return port.Backend{Kind: kind}
}

// judge trusts a real machine over the table, and the table over an emulator:
// emulators both refuse calls that a kernel allows, and allow some that it refuses.
func judge(p port.Port, kind settings.Setting, policy settings.Policy, l *lock.Lock) Candidate {
	c := Candidate{Backend: route(p, kind.Value, policy), Origin: kind.Origin, Evidence: assumed}
	if kind.Value == port.None {
		c.Usable, c.Why = true, "compiles, and returns errors.ErrUnsupported"
		return c
	}
	if c.Backend.Via == "" {
		c.Why = "has no back end there"
		return c
	}
	r, recorded := l.Find(p, c.Backend)
	c.Verdict = cmp.Or(policy.Expected(kind.Value), detect.Works)
	switch {
	case recorded && !r.Emulated:
		c.Verdict, c.Evidence, c.Result = r.Verdict, probed, r
		c.Why = "works, by a probe"
		if r.Verdict != detect.Works {
			c.Why = fmt.Sprintf("is %s, by a probe (%s)", r.Verdict, r.Cause())
		}
	case recorded && r.Verdict == c.Verdict && r.Verdict == detect.Works:
		c.Evidence, c.Result = emulated, r
		c.Why = "works, by a probe under an emulator"
	case policy.Expected(kind.Value) == "":
		c.Why = "is taken to work, as nothing says otherwise"
	case c.Verdict == detect.Works:
		c.Why = "works, by " + policy.Expect[kind.Value].Origin.Layer
	default:
		c.Why = fmt.Sprintf("is %s, by %s", c.Verdict, policy.Expect[kind.Value].Origin.Layer)
	}
	if recorded && c.Evidence == assumed {
		c.Why += fmt.Sprintf(" (an emulator's verdict, %s, cannot change that)", r.Verdict)
	}
	c.Usable = c.Verdict == detect.Works
	for _, never := range policy.Never {
		if never.Value == kind.Value {
			c.Usable, c.Why = false, "is never used there, by "+never.Origin.Layer
		}
	}
	return c
}

func (c *Choice) noWinner() error {
	var whys []string
	for _, candidate := range c.Candidates {
		whys = append(whys, candidate.Backend.String()+" "+candidate.Why)
	}
	if require := c.Policy.Require; require.Value != "" {
		return fmt.Errorf("%s asks for %s, but %s", require.Origin.Layer, require.Value, whys[0])
	}
	return fmt.Errorf("no back end is left: %s", strings.Join(whys, "; "))
}

// explain gives the built-in reason only for the choice that it is about.
func (c *Choice) explain(passedOver []Candidate) {
	var sentences []string
	for _, loser := range passedOver {
		if loser.Verdict != "" {
			sentences = append(sentences, fmt.Sprintf("Passed over: %s %s.", loser.Backend, loser.Why))
		}
	}
	policy := c.Policy
	switch {
	case policy.Require.Value != "":
		sentences = append(sentences, "Required by "+c.Origin.Layer+".")
	case c.Origin.Layer != settings.BuiltIn:
		sentences = append(sentences, "Preferred by "+c.Origin.Layer+".")
	case c.Backend.Kind != policy.Default:
		sentences = append(sentences, "It is the first kind left in the order.")
	}
	if c.Backend.Via == port.Libc && policy.Via.Value != "" {
		sentences = append(sentences, "Through the C library, by "+policy.Via.Origin.Layer+".")
	}
	if c.Source = policy.UserSource; policy.UserReason != "" {
		sentences = append(sentences, policy.UserReason)
	} else if c.Backend.Kind == policy.Default {
		sentences, c.Source = append(sentences, policy.Reason), cmp.Or(policy.UserSource, policy.Source)
	}
	c.Reason = strings.Join(sentences, " ")
}

// Costs describes what the probe measured of the winner, if one has run.
func (c Choice) Costs() string {
	if c.Result.Costs == nil {
		return ""
	}
	return c.Result.Costs.String()
}

// Limits describes the port's stock System V limits, if the table has them.
func (c Choice) Limits() string {
	var limits []string
	for _, name := range settings.LimitNames {
		if n, ok := c.Policy.Limits[name]; ok {
			limits = append(limits, fmt.Sprintf("%s %d", strings.ToUpper(name), n))
		}
	}
	return strings.Join(limits, ", ")
}

// Route is the winner's Via, with a note if it needs cgo.
func (c Choice) Route() string {
	if c.Cgo {
		return c.Backend.Via + " (cgo)"
	}
	return cmp.Or(c.Backend.Via, "-")
}
