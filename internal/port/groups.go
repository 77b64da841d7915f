package port

import (
	"slices"
	"strings"
)

// List names ports as briefly as --target could: linux/* stands for every Linux port among all.
func List(ports, all []Port) string {
	var names []string
	for _, p := range ports {
		siblings := slices.DeleteFunc(slices.Clone(all), func(q Port) bool { return q.OS != p.OS })
		name := p.OS + "/*"
		if len(siblings) < 2 || slices.ContainsFunc(siblings, func(q Port) bool { return !slices.Contains(ports, q) }) {
			name = p.String()
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Groups collects messages about ports, so that each message is printed once
// with all the ports that it applies to.
type Groups struct {
	All      []Port   // every port that there is, for List
	Messages []string // in the order first seen
	ports    map[string][]Port
}

// Add notes that message applies to p.
func (g *Groups) Add(message string, p Port) {
	if g.ports == nil {
		g.ports = map[string][]Port{}
	}
	if g.ports[message] == nil {
		g.Messages = append(g.Messages, message)
	}
	g.ports[message] = append(g.ports[message], p)
}

// Ports lists the ports that message applies to.
func (g *Groups) Ports(message string) string { return List(g.ports[message], g.All) }
