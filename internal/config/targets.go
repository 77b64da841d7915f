package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// parseTarget returns the plain form of one word of a target list:
// "all", a GOOS, "*/GOARCH" or a port. It must match one of ports.
func parseTarget(word string, ports []port.Port) (string, error) {
	goos, goarch := splitTarget(word)
	switch {
	case goarch == "*" && (goos == "all" || goos == "*"):
		return "all", nil
	case goarch == "*" && goos == "host":
		goos, goarch = port.Host().OS, port.Host().Arch
	}
	target := goos + "/" + goarch
	if goarch == "*" {
		target = goos
	}
	if slices.ContainsFunc(ports, func(p port.Port) bool { return matches(target, p) }) {
		return target, nil
	}
	err := unknown("target", target, TargetWords(ports))
	if p, ok := port.Parse(target); ok && p.IsKnown() {
		err = fmt.Errorf("%w To add the port, give it an entry under \"platforms\" in %s", err, SettingsName)
	} else if !strings.HasSuffix(err.Error(), "?") {
		err = fmt.Errorf("%w `semaconf table --target all` lists the known ones", err)
	}
	return "", err
}

// TargetWords returns the plain form of each word that can stand in a list of targets.
func TargetWords(ports []port.Port) []string {
	words := []string{"all", "host"}
	for _, p := range ports {
		words = append(words, p.OS, p.String(), "*/"+p.Arch)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func matches(target string, p port.Port) bool {
	return target == "all" || target == p.OS || target == p.String() || target == "*/"+p.Arch
}

// ParseTargets returns the plain forms of comma-separated targets, sorted.
func (s *Settings) ParseTargets(lists ...string) ([]string, error) {
	targets, err := parseEach(lists, func(word string) (string, error) { return parseTarget(word, s.Ports) })
	slices.Sort(targets)
	return targets, err
}

// parseEach parses every word of the lists, dropping repeats.
func parseEach(lists []string, parse func(string) (string, error)) (parsed []string, err error) {
	words := splitList(lists...)
	if len(lists) > 0 && len(words) == 0 {
		return nil, errors.New("the list is empty")
	}
	var errs []error
	seen := map[string]bool{}
	for _, word := range words {
		if seen[fold(word)] {
			continue
		}
		seen[fold(word)] = true
		if word, err := parse(word); err != nil {
			errs = append(errs, err)
		} else if !slices.Contains(parsed, word) {
			parsed = append(parsed, word)
		}
		if len(errs) == maxProblems {
			break
		}
	}
	return parsed, errors.Join(errs...)
}

// Select returns the ports that parsed targets match.
func (s *Settings) Select(targets []string) []port.Port {
	return slices.DeleteFunc(slices.Clone(s.Ports), func(p port.Port) bool {
		return !slices.ContainsFunc(targets, func(target string) bool { return matches(target, p) })
	})
}

// Targets returns the ports to generate for: the flag's, the file's, or all.
func (s *Settings) Targets() []port.Port {
	for _, targets := range [][]string{s.Flags.Targets, s.user.targets, s.builtIn.targets} {
		if len(targets) > 0 && s.Flags.Lang == LangC {
			return s.SelectForC(targets)
		} else if len(targets) > 0 {
			return s.Select(targets)
		}
	}
	return s.Ports
}
