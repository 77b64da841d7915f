package port

import (
	"slices"
	"strings"
)

// Groups collects messages about ports, so that each message is printed once
// with all the ports that it applies to.
type Groups struct {
	Messages []string // in the order first seen
	ports    map[string][]string
}

// Add notes that message applies to p.
func (g *Groups) Add(message string, p Port) {
	if g.ports == nil {
		g.ports = map[string][]string{}
	}
	if g.ports[message] == nil {
		g.Messages = append(g.Messages, message)
	}
	if !slices.Contains(g.ports[message], p.String()) {
		g.ports[message] = append(g.ports[message], p.String())
	}
}

// Ports lists the ports that message applies to.
func (g *Groups) Ports(message string) string { return strings.Join(g.ports[message], ", ") }
