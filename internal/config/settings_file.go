package config

import (
	"errors"
	"fmt"
	"go/build/constraint"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// Limits far above real use. Go itself refuses a much longer build constraint.
const (
	maxPorts = 200
	maxText  = 4000
)

// A file is one platforms.yaml.
type file struct {
	targets   []string
	noSets    bool
	permits   bool
	interop   string
	header    string
	top       entry
	platforms map[string]entry // by GOOS or GOOS/GOARCH
}

// An entry holds settings for every port, one GOOS or one port.
type entry struct {
	arch           []Setting
	prefer, never  []Setting
	require, via   Setting
	expect         map[port.Backend]Setting
	link           []Setting
	limits         map[string]int
	reason, source string
}

var (
	topKeys   = []string{"targets", "prefer", "require", "via", "never", "sets", "permits", "interop", "header", "platforms"}
	entryKeys = []string{"arch", "prefer", "require", "via", "never", "expect", "link", "limits", "reason", "source"}
)

var reservedTags = slices.Concat([]string{"all", "cgo", "gc", "generate", "host", "ignore", "race", "unix"}, port.KnownArch)

func oneOf(what string, valid ...string) func(string) (string, error) {
	return func(word string) (string, error) { return OneOf(what, word, valid...) }
}

var parseAnswer = oneOf("answer", "true", "false", "yes", "no", "on", "off")

// parseFile returns the file, and ports with those that the file adds.
func parseFile(name, content string, ports []port.Port) (*file, []port.Port, error) {
	w := &walker{name: name}
	f := &file{platforms: map[string]entry{}}
	var targets pair
	for _, p := range w.pairs(w.document(content), "the file", oneOf("key", topKeys...)) {
		switch p.key {
		case "targets":
			targets = p // Targets are read last, as they may name ports that are declared further down.
		case "sets":
			f.noSets = slices.Contains([]string{"false", "no", "off"}, w.word(p, parseAnswer).Value)
		case "permits":
			f.permits = slices.Contains([]string{"true", "yes", "on"}, w.word(p, parseAnswer).Value)
		case "interop":
			f.interop = w.word(p, parseInterop).Value
		case "header":
			f.header = w.header(p)
		case "platforms":
			ports = w.platforms(p.value, f, ports)
		default:
			w.setting(p, &f.top, ParseKind)
		}
	}
	for _, target := range w.words(targets, func(word string) (string, error) { return parseTarget(word, ports) }) {
		f.targets = append(f.targets, target.Value)
	}
	return f, ports, w.err()
}

func (w *walker) platforms(n *yaml.Node, f *file, ports []port.Port) []port.Port {
	pairs := w.pairs(n, `"platforms"`, func(key string) (string, error) {
		goos, goarch := splitTarget(key)
		return strings.TrimSuffix(goos+"/"+goarch, "/*"), nil
	})
	known := slices.Clone(ports)
	for _, p := range pairs {
		e := w.entry(p)
		f.platforms[p.key] = e
		// Only "arch" can declare names that are new to Go: anywhere else
		// they are far more likely to be slips.
		for _, arch := range e.arch {
			known = append(known, port.Port{OS: p.key, Arch: arch.Value})
		}
	}
	for _, p := range pairs {
		named, isPort := port.Parse(p.key)
		e := f.platforms[p.key]
		switch {
		case len(w.problems) == maxProblems:
		case slices.Contains(reservedTags, p.key):
			w.report(p.line, fmt.Errorf("%q is already a build tag, so cannot be a GOOS", p.key))
		case isPort && len(e.arch) > 0:
			w.report(p.line, fmt.Errorf(`"arch" belongs under a GOOS, such as %q`, named.OS))
		case isPort && (named.IsKnown() || slices.Contains(known, named)):
			known = append(known, named)
			w.checkRoutes(named, e)
		case port.IsName(p.key) && (len(e.arch) > 0 || hasOS(known, p.key)):
			w.checkRoutes(port.Port{OS: p.key}, e)
		default:
			w.report(p.line, unknownPlatform(p.key, ports))
		}
	}
	slices.SortFunc(known, port.Compare)
	if known = slices.Compact(known); len(known) > maxPorts {
		w.report(n.Line, fmt.Errorf("too many ports: the limit is %d", maxPorts))
		return ports
	}
	return known
}

func hasOS(ports []port.Port, goos string) bool {
	return slices.ContainsFunc(ports, func(p port.Port) bool { return p.OS == goos })
}

func unknownPlatform(key string, ports []port.Port) error {
	valid := []string{"linux"} // The list must not be empty, even before any port is declared.
	for _, p := range ports {
		valid = append(valid, p.OS, p.String())
	}
	return fmt.Errorf(`%w To add a system or a processor that is new to Go, list it under "arch"`, unknown("platform", key, valid))
}

// checkRoutes refuses an entry that asks a system for a kind that does not build there.
func (w *walker) checkRoutes(p port.Port, e entry) {
	for _, kind := range append(slices.Clone(e.prefer), e.require) {
		if len(p.Routes(kind.Value)) == 0 && kind.Value != "" && kind.Value != port.None {
			w.report(kind.Origin.Line, fmt.Errorf("no %s back end builds on %s; see docs/platforms.md in semaconf's source", kind.Value, p.OS))
		}
	}
}

func (w *walker) entry(platform pair) (e entry) {
	for _, p := range w.pairs(platform.value, fmt.Sprintf("the entry for %q", text.Clip(platform.key, 60)), oneOf("key", entryKeys...)) {
		w.setting(p, &e, parseKindOrNone)
	}
	return e
}

func (w *walker) setting(p pair, e *entry, parsePreferred func(string) (string, error)) {
	switch p.key {
	case "arch":
		e.arch = w.words(p, parseArch)
	case "prefer":
		e.prefer = w.words(p, parsePreferred)
	case "never":
		e.never = w.words(p, ParseKind)
	case "require":
		e.require = w.word(p, ParseKind)
	case "via":
		e.via = w.word(p, parseVia)
	case "link":
		e.link = w.words(p, oneOf("link flag", port.LinkFlags...))
	case "reason":
		e.reason = w.prose(p)
	case "source":
		e.source = w.prose(p)
	case "expect":
		e.expect = w.expectations(p)
	case "limits":
		e.limits = map[string]int{}
		for _, limit := range w.pairs(p.value, `"limits"`, oneOf("limit", LimitNames...)) {
			value := strings.TrimSpace(w.scalar(limit.value, "a limit"))
			n, err := strconv.ParseUint(value, 10, 31)
			if e.limits[limit.key] = int(n); err != nil {
				w.report(limit.line, fmt.Errorf("%s must be a whole number, not %q", limit.key, text.Clip(value, 60)))
			}
		}
	}
}

// expectations reads verdicts by back end. A kind stands for each of its back
// ends that has no verdict of its own.
func (w *walker) expectations(p pair) map[port.Backend]Setting {
	expect := map[port.Backend]Setting{}
	for _, item := range w.pairs(p.value, `"expect"`, parseKindOrBackend) {
		verdict := w.word(item, oneOf("verdict", string(probe.Works), string(probe.Unsupported), string(probe.Broken)))
		for _, b := range port.AllBackends {
			if _, given := expect[b]; item.key == b.String() || item.key == b.Kind && !given {
				expect[b] = verdict
			}
		}
	}
	return expect
}

func (w *walker) prose(p pair) string {
	s := w.scalar(p.value, strconv.Quote(p.key))
	if len(s) > maxText {
		w.report(p.line, fmt.Errorf("%q is too long: the limit is %d bytes", p.key, maxText))
		return ""
	}
	return text.Line(s)
}

// header turns text, which may be a comment already, into a comment that means nothing to Go.
func (w *walker) header(p pair) string {
	var comment strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text.Lines(w.scalar(p.value, `"header"`)))) {
		if rest, isComment := strings.CutPrefix(line, "//"); isComment {
			line = strings.TrimPrefix(rest, " ")
		}
		if bare := "//" + strings.TrimSpace(line); constraint.IsGoBuild(bare) || constraint.IsPlusBuild(bare) {
			w.report(p.line, errors.New(`"header" cannot hold a build constraint`))
		}
		comment.WriteString(strings.TrimSpace("// "+line) + "\n")
	}
	if comment.Len() > maxText {
		w.report(p.line, fmt.Errorf(`"header" is too long: the limit is %d bytes, as a comment`, maxText))
	} else if comment.Len() > 0 {
		comment.WriteString("\n")
	}
	return comment.String()
}

func parseArch(word string) (string, error) {
	if arch := unalias(word, archAliases); port.IsName(arch) && (slices.Contains(port.KnownArch, arch) || !slices.Contains(slices.Concat(reservedTags, port.KnownOS), arch)) {
		return arch, nil
	}
	return "", unknown("GOARCH", word, port.KnownArch)
}
