package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
)

// The modes of --interop.
const (
	InteropDefault = "true"    // by the routes that need no cgo
	InteropLibc    = port.Libc // POSIX semaphores through the C library
)

// Interop returns the mode in which the output is to have External, or "" if it is not to.
func (s *Settings) Interop() string {
	if s.Flags.Interop == string(Off) {
		return ""
	}
	return cmp.Or(s.Flags.Interop, s.user.interop)
}

// parseInterop returns a mode, or "" for a word that means off.
func parseInterop(word string) (string, error) {
	switch fold(word) {
	case "true", "yes", "on":
		return InteropDefault, nil
	case "false", "no", "off":
		return "", nil
	case InteropLibc:
		return InteropLibc, nil
	}
	return "", fmt.Errorf("unknown mode %q; the choices are true, libc and false", text.Clip(word, 60))
}

// CheckWords refuses an argument that was meant as the mode of --interop.
// A flag whose value is optional does not take the next word for it.
func (f Flags) CheckWords(args []string) error {
	for _, arg := range args {
		if _, err := parseInterop(arg); err == nil && f.Interop == InteropDefault {
			return fmt.Errorf("--interop takes its mode after an equals sign: write --interop=%s (a folder of that name is ./%[1]s)", arg)
		}
	}
	return nil
}

// judged returns what is known of b on the port, whether or not the settings list it.
func (c Choice) judged(b port.Backend) Candidate {
	for _, candidate := range slices.Concat(c.Candidates, c.Unlisted) {
		if candidate.Backend == b {
			return candidate
		}
	}
	return Candidate{}
}

// POSIXLink returns the flags that link both POSIX kinds through cgo, whichever back end has won.
func (c Choice) POSIXLink() []string {
	unnamed, named := c.judged(port.Backend{Kind: port.Unnamed, Via: port.Libc}), c.judged(port.Backend{Kind: port.Named, Via: port.Libc})
	return port.LinkFlagsFor(port.Named, slices.Concat(unnamed.Result.Link, named.Result.Link), c.Policy.Link)
}

// Objection says why b must not be called on the port, or is "" if nothing is against it.
// A route that is no back end has no verdict, so only "never" can be against it.
func (c Choice) Objection(b port.Backend) string {
	// The table's own reason gives the cause of whatever the table rules out.
	by := func(s Setting) string {
		if s.Origin.Layer == BuiltIn {
			return fmt.Sprintf("by %s (%s)", BuiltIn, strings.TrimSuffix(c.Policy.Reason, "."))
		}
		return "by " + s.Origin.Layer
	}
	never := slices.IndexFunc(c.Policy.Never, func(s Setting) bool { return s.Value == b.Kind })
	switch known := c.judged(b); {
	case never >= 0:
		return "is ruled out " + by(c.Policy.Never[never])
	case known.Verdict == "" || known.Verdict == probe.Works:
		return ""
	case known.Evidence == Probed:
		return known.Why
	default:
		return fmt.Sprintf("is %s, %s", known.Verdict, by(c.Policy.Expect[b]))
	}
}
