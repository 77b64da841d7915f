package config

import (
	"slices"

	"github.com/semaconf/semaconf/internal/port"
)

// ChooseForC decides for a C program on one port, which need not be a target.
// The winner is the last of the Candidates, unless Err is set.
func ChooseForC(p port.Port, s *Settings, l *Lock) Choice {
	c := Choice{Port: p, Policy: s.Policy(p), Candidate: noBackend}
	for _, kind := range c.Policy.kinds() {
		b, routes := port.Backend{Kind: kind.Value}, p.Routes(kind.Value)
		if i := slices.IndexFunc(routes, port.Backend.IsForC); i >= 0 {
			b = routes[i]
		}
		candidate := judge(p, b, kind.Origin, c.Policy, l)
		if c.Candidates = append(c.Candidates, candidate); candidate.Usable {
			c.Candidate, c.Link = candidate, port.LinkFlagsFor(b.Kind, candidate.Result.Link, c.Policy.Link)
			return c
		}
	}
	c.Err = c.noWinner()
	return c
}
