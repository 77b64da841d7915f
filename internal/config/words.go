package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// This file reads single words as people type them, in files and in flags.

var (
	osAliases = map[string]string{
		"macos": "darwin", "mac": "darwin", "osx": "darwin", "macosx": "darwin", "mac os": "darwin", "mac os x": "darwin", "os x": "darwin",
		"win": "windows", "win32": "windows", "win64": "windows", "dragonflybsd": "dragonfly", "sunos": "solaris", "wasi": "wasip1",
	}
	archAliases = map[string]string{
		"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "x86": "386",
		"armv6": "arm", "armv6l": "arm", "armv7": "arm", "armv7l": "arm", "armhf": "arm", "loongarch64": "loong64",
		"mipsel": "mipsle", "mips64el": "mips64le", "ppc64el": "ppc64le", "powerpc64": "ppc64", "powerpc64le": "ppc64le",
	}
)

func fold(word string) string { return strings.ToLower(strings.Join(strings.Fields(word), " ")) }

func unalias(word string, aliases map[string]string) string {
	if name, ok := aliases[fold(word)]; ok {
		return name
	}
	return fold(word)
}

// splitTarget returns the two halves of a target, with "*" for one left out.
func splitTarget(word string) (goos, goarch string) {
	if p, ok := port.FromTriplet(fold(word)); ok {
		return p.OS, p.Arch
	}
	goos, goarch, found := strings.Cut(word, "/")
	if !found {
		goarch = "*"
	}
	return unalias(goos, osAliases), unalias(goarch, archAliases)
}

// splitList breaks up comma-separated lists.
func splitList(lists ...string) (words []string) {
	for word := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// unknown refuses word. It suggests the nearest of the valid ones only if word
// looks like a slip for it: one letter off, or two after the same first letter.
func unknown(what, word string, valid []string) error {
	word = text.Clip(word, 60)
	distance := func(s string) int { return levenshtein.ComputeDistance(fold(word), s) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	isSlip := distance(nearest) <= 1 || distance(nearest) == 2 && strings.HasPrefix(fold(word), nearest[:1])
	message := fmt.Sprintf("unknown %s %q", what, word)
	switch {
	case isSlip && !slices.Contains(port.KnownOS, word):
		message += fmt.Sprintf("; did you mean %q?", nearest)
	case len(valid) <= 12:
		message += "; the choices are " + strings.Join(valid, ", ") + "."
	default:
		message += "."
	}
	return errors.New(message)
}

// OneOf returns word in lower case if it is among the valid ones.
func OneOf(what, word string, valid ...string) (string, error) {
	if slices.Contains(valid, fold(word)) {
		return fold(word), nil
	}
	return "", unknown(what, word, valid)
}

// ParseKind returns the real kind that word names.
func ParseKind(word string) (string, error) {
	if kind, ok := port.KindNamed(word); ok && kind != port.None {
		return kind, nil
	}
	return "", unknown("kind", word, port.Kinds)
}

func parseKindOrNone(word string) (string, error) {
	if fold(word) == port.None {
		return port.None, nil
	}
	return ParseKind(word)
}

// viaDefault undoes a broader "via: libc".
const viaDefault = "default"

func parseVia(word string) (string, error) { return OneOf("route", word, port.Libc, viaDefault) }

// parseKindOrBackend reads a kind, or a back end written as "unnamed via libc" or "unnamed/libc".
func parseKindOrBackend(word string) (string, error) {
	kind, via, hasVia := strings.Cut(strings.Replace(fold(word), " via ", "/", 1), "/")
	kind, err := ParseKind(kind)
	if err != nil || !hasVia {
		return kind, err
	}
	var backends []string
	for _, b := range port.AllBackends {
		backends = append(backends, b.String())
	}
	return OneOf("back end", kind+" via "+via, backends...)
}
