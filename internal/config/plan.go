package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
)

// The kinds of evidence that a verdict can rest on.
const (
	Probed   = "probed"
	Emulated = "emulated"
	Assumed  = "assumed"
)

// A Candidate is one back end that a port might use.
type Candidate struct {
	Backend  port.Backend // with no Via if the kind has no route on the port
	Origin   Origin
	Usable   bool
	Verdict  probe.Verdict // empty if there is no back end to judge
	Evidence string
	Outdated bool // the evidence is about other code than today's
	Why      string
	Result   probe.Result // from semaconf.lock, if Evidence is not assumed
}

// A Choice is the decision for one port.
type Choice struct {
	Port       port.Port
	Policy     Policy
	Candidates []Candidate
	Unlisted   []Candidate // back ends that the port has, but that the settings leave out
	Candidate              // the winner; of kind "none" if there is no back end

	Cgo    bool
	Link   []string
	Reason string
	Source string
	Err    error // why the settings cannot be met
}

// Plan chooses for every target. Its error names each one that cannot be met.
func Plan(s *Settings, l *Lock) ([]Choice, error) { return PlanFor(s.Targets(), s, l) }

// PlanFor is Plan for the given ports, which need not be targets.
func PlanFor(ports []port.Port, s *Settings, l *Lock) ([]Choice, error) {
	var choices []Choice
	failed := port.Groups{All: s.Ports}
	targets := s.Targets()
	for _, p := range ports {
		c := fallback(p)
		if slices.Contains(targets, p) {
			c = Choose(p, s, l)
		}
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

// noBackend is the winner until there is another.
var noBackend = Candidate{Backend: port.Backend{Kind: port.None}, Evidence: Assumed}

// Choose decides for one port.
func Choose(p port.Port, s *Settings, l *Lock) Choice {
	c := Choice{Port: p, Policy: s.Policy(p), Candidate: noBackend}
	isListed := func(b port.Backend) bool {
		return slices.ContainsFunc(c.Candidates, func(listed Candidate) bool { return listed.Backend == b })
	}
	for _, kind := range c.Policy.kinds() {
		for _, b := range slices.Concat(challengers(p, kind, c.Policy), routes(p, kind.Value, c.Policy)) {
			if !isListed(b) {
				c.Candidates = append(c.Candidates, judge(p, b, kind.Origin, c.Policy, l))
			}
		}
	}
	for _, b := range p.Backends() {
		if !isListed(b) {
			c.Unlisted = append(c.Unlisted, judge(p, b, Origin{}, c.Policy, l))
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
		c.Link = port.LinkFlagsFor(c.Backend.Kind, c.Result.Link, c.Policy.Link)
	}
	if c.Policy.PoolsAlone {
		c.Reason, c.Cgo, c.Result.Costs, c.Policy.Limits = c.poolReason(), false, nil, map[string]int{}
	} else {
		c.explain(c.Candidates[:winner])
	}
	if s.Flags.Strict && c.Evidence == Assumed && c.Backend.Kind != port.None {
		c.Err = errors.New("--strict, but no probe of its back end is recorded; run `semaconf probe --write` or import a kit's result")
	}
	return c
}

// kinds returns the kinds to try, best first.
func (p Policy) kinds() (order []Setting) {
	switch {
	case p.Require.Value != "":
		return []Setting{p.Require}
	case len(p.Order) > 0:
		return p.Order
	}
	for _, kind := range port.Kinds { // The settings say nothing about this system.
		if kind != port.SysV || !p.skipsSysV {
			order = append(order, Setting{Value: kind, Origin: Origin{Layer: BuiltIn}})
		}
	}
	return order
}

// Allowed returns the kinds that the port may use, best first.
func (p Policy) Allowed() (kinds []string) {
	for _, kind := range p.kinds() {
		if !slices.ContainsFunc(p.Never, func(never Setting) bool { return never.Value == kind.Value }) {
			kinds = append(kinds, kind.Value)
		}
	}
	return kinds
}

// fallback is the choice for a port that is not a target.
func fallback(p port.Port) Choice {
	return Choice{Port: p, Policy: Policy{Limits: map[string]int{}}, Candidate: noBackend, Reason: "It is not a target, so it gets the fallback."}
}

// routes returns the back ends that a kind stands for on a port, best first.
// A route that needs cgo is among them only if it was asked for or is the kind's
// first: falling back to it unasked would break the user's builds without cgo.
func routes(p port.Port, kind string, policy Policy) []port.Backend {
	if libc := (port.Backend{Kind: kind, Via: port.Libc}); policy.Via.Value == port.Libc && p.Has(libc) {
		return []port.Backend{libc}
	}
	all := slices.DeleteFunc(p.Routes(kind), p.MustProve)
	if len(all) == 0 {
		return []port.Backend{{Kind: kind}}
	}
	return append(all[:1], slices.DeleteFunc(all[1:], p.NeedsCgo)...)
}

// challengers returns the back ends that go before a kind once they are proved.
// They go before the built-in order, but not before another kind that the user asked for.
func challengers(p port.Port, kind Setting, policy Policy) []port.Backend {
	return slices.DeleteFunc(p.Backends(), func(b port.Backend) bool {
		return !p.MustProve(b) || policy.Via.Value == port.Libc || kind.Origin.Layer != BuiltIn && kind.Value != b.Kind
	})
}

// judge trusts a real machine over the table, and the table over an emulator:
// emulators both refuse calls that a kernel allows, and allow some that it refuses.
func judge(p port.Port, b port.Backend, origin Origin, policy Policy, l *Lock) Candidate {
	c := Candidate{Backend: b, Origin: origin, Evidence: Assumed}
	if b.Kind == port.None {
		c.Usable, c.Why = true, "compiles, and returns errors.ErrUnsupported"
		return c
	}
	if c.Backend.Via == "" {
		c.Why = "has no back end there"
		return c
	}
	r, recorded := l.Find(p, c.Backend)
	expected := policy.Expect[b]
	c.Verdict = cmp.Or(probe.Verdict(expected.Value), probe.Works)
	switch {
	case recorded && !r.Emulated:
		c.Verdict, c.Evidence, c.Result = r.Verdict, Probed, r
		c.Why = "works, by a probe"
		if r.Verdict != probe.Works {
			c.Why = fmt.Sprintf("is %s, by a probe (%s)", r.Verdict, r.Cause())
		}
	case recorded && r.Verdict == c.Verdict && r.Verdict == probe.Works:
		c.Evidence, c.Result = Emulated, r
		c.Why = "works, by a probe under an emulator"
	case c.Verdict != probe.Works:
		c.Why = fmt.Sprintf("is expected to be %s, by %s", c.Verdict, expected.Origin.Layer)
	case recorded:
		c.Why = "is expected to work"
	default:
		c.Why = "is expected to work; not probed"
	}
	if recorded && c.Evidence == Assumed {
		c.Why += fmt.Sprintf(" (an emulator's verdict, %s, cannot change that)", r.Verdict)
	}
	c.Usable, c.Outdated = c.Verdict == probe.Works, c.Evidence != Assumed && source.Outdated(r, policy.Permits)
	if c.Usable && p.MustProve(b) {
		if c.Evidence != Probed {
			c.Usable, c.Why = false, "would be used once a real machine's probe showed that it works (import a kit's result, or run `semaconf probe --write` there)"
		} else if r.Costs == nil || !r.Costs.TimedWait {
			c.Usable, c.Why = false, "only polled when it was probed (a probe on a later release of the system could unlock it)"
		}
	}
	for _, never := range policy.Never {
		if never.Value == b.Kind {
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
		return fmt.Errorf("%s asks for %s, but %s", require.Origin.Layer, require.Value, strings.Join(whys, "; "))
	}
	return fmt.Errorf("no back end is left: %s", strings.Join(whys, "; "))
}

// explain writes the Reason. The built-in table's reason is about the table's
// own first choice, so it is left out when another kind wins.
func (c *Choice) explain(passedOver []Candidate) {
	var sentences []string
	for _, loser := range passedOver {
		if loser.Verdict != "" && (loser.Evidence == Probed || !c.Port.MustProve(loser.Backend)) {
			sentences = append(sentences, fmt.Sprintf("Passed over: %s %s.", loser.Backend, loser.Why))
		}
	}
	policy := c.Policy
	switch {
	case policy.Require.Value != "":
		sentences = append(sentences, "Required by "+c.Origin.Layer+".")
	case c.Origin.Layer != BuiltIn:
		sentences = append(sentences, "Preferred by "+c.Origin.Layer+".")
	case c.Port.MustProve(c.Backend):
		sentences = append(sentences, "A probe showed that the futex works here, so it takes the place of "+policy.Default+".")
	case c.Backend.Kind != policy.Default:
		sentences = append(sentences, "It is the first kind left in the order.")
	}
	if c.Backend.Via == port.Libc && policy.Via.Value != "" {
		sentences = append(sentences, "Through the C library, by "+policy.Via.Origin.Layer+".")
	}
	if c.Source = policy.UserSource; policy.UserReason != "" {
		sentences = append(sentences, policy.UserReason)
	} else if c.Backend.Kind == policy.Default || c.Port.MustProve(c.Backend) {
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
	for _, name := range LimitNames {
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

// Basis is the Evidence, with a note if it is outdated.
func (c Candidate) Basis(paint func(string) string) string {
	if c.Outdated {
		return paint(c.Evidence) + ", outdated"
	}
	return paint(c.Evidence)
}
