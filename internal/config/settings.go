// Package config reads what users keep, platforms.yaml and semaconf.lock, and
// makes from them the plan: a back end for each port.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/semaconf/semaconf"
	"github.com/semaconf/semaconf/internal/port"
)

// SettingsName is the name of the built-in file, and of the user's.
const SettingsName = "platforms.yaml"

// refusedName is so surely meant for SettingsName that it is an error.
const refusedName = "platforms.yml"

// Settings is the built-in platforms.yaml, overlaid with the user's, and both with flags.
type Settings struct {
	Ports []port.Port // every port that either file declares, sorted
	Flags Flags

	builtIn, user *file
	stock         []port.Port // those of the built-in file
}

// LoadSettings reads the built-in file, and the one in dir if there is one.
func LoadSettings(dir string) (*Settings, error) {
	path := filepath.Join(dir, SettingsName)
	content, err := readText(path)
	if _, lstatErr := os.Lstat(path); errors.Is(lstatErr, fs.ErrNotExist) { // Unlike a missing file, a dangling link is an error.
		err = nil
		if _, ymlErr := os.Stat(filepath.Join(dir, refusedName)); ymlErr == nil {
			err = fmt.Errorf("%s is not read: rename it to %s", filepath.Join(dir, refusedName), SettingsName)
		}
	}
	if err != nil {
		return nil, err
	}
	return ParseSettings(path, content)
}

// settingsLike matches what editors and slips make of SettingsName.
var settingsLike = regexp.MustCompile(`(?i)^\.?platforms?\.(ya?ml|txt)`)

// Misnamed returns the files in dir that seem to be meant as its settings, if it has none.
func Misnamed(dir string) (paths []string) {
	if _, err := os.Lstat(filepath.Join(dir, SettingsName)); err == nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, entry := range entries {
		if settingsLike.MatchString(entry.Name()) && entry.Name() != refusedName {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// IsAdded reports whether p is a port that only the user's file declares.
func (s *Settings) IsAdded(p port.Port) bool { return !slices.Contains(s.stock, p) }

// Header returns the comment that is to begin each source file, with a blank line after it.
func (s *Settings) Header() string { return s.user.header }

// builtInSettings is parsed once, as a command loads its settings several times.
var builtInSettings = sync.OnceValues(func() (s Settings, err error) {
	data, err := semaconf.Files.ReadFile(SettingsName)
	if err == nil {
		s.builtIn, s.Ports, err = parseFile("built-in "+SettingsName, DecodeText(data), nil)
	}
	return s, err
})

// ParseSettings overlays the built-in file with content, which errors call name.
func ParseSettings(name, content string) (*Settings, error) {
	stock, err := builtInSettings()
	if err != nil {
		return nil, err
	}
	s := &Settings{builtIn: stock.builtIn, stock: stock.Ports}
	if s.user, s.Ports, err = parseFile(name, content, slices.Clone(s.stock)); err != nil {
		return nil, err
	}
	return s, nil
}

// An Origin is where a setting came from.
type Origin struct {
	Layer string // BuiltIn, SettingsName, or a flag such as "--prefer"
	Line  int    // shown to people, but never written into generated files
}

// BuiltIn is the Layer of semaconf's own defaults.
const BuiltIn = "the built-in table"

func (o Origin) String() string {
	if o.Layer == SettingsName {
		return fmt.Sprintf("%s:%d", o.Layer, o.Line)
	}
	return o.Layer
}

// A Setting is one word and its origin. The zero value is unset.
type Setting struct {
	Value  string
	Origin Origin
}

// A Policy is all that the settings say of one port.
type Policy struct {
	Order   []Setting // kinds, best first; it may end with "none"
	Require Setting
	Via     Setting // libc, or unset
	Never   []Setting
	Expect  map[port.Backend]Setting // each value is a conclusive probe.Verdict
	Link    []string
	Limits  map[string]int
	Permits bool

	PoolsAlone bool // the package has nothing else
	skipsSysV  bool // System V is not among the kinds, as it was not asked for

	Default        string // the kind that comes first in the built-in table
	Reason, Source string // for Default
	UserReason     string
	UserSource     string
}

// Policy applies, in order: the built-in entries for the GOOS and the port,
// the top of the user's file, its entries for the same two, and the flags.
func (s *Settings) Policy(p port.Port) Policy { return s.policy(p, entry{}) }

// policy applies base before all else.
func (s *Settings) policy(p port.Port, base entry) Policy {
	policy := Policy{Expect: map[port.Backend]Setting{}, Limits: map[string]int{}, Permits: s.Permits(), PoolsAlone: s.PoolsAlone()}
	policy.apply(base)
	for _, f := range []*file{s.builtIn, s.user} {
		for _, e := range []entry{f.top, f.platforms[p.OS], f.platforms[p.String()]} {
			policy.apply(e)
			if f == s.builtIn {
				policy.Reason, policy.Source = cmp.Or(e.reason, policy.Reason), cmp.Or(e.source, policy.Source)
			} else {
				policy.UserReason, policy.UserSource = cmp.Or(e.reason, policy.UserReason), cmp.Or(e.source, policy.UserSource)
			}
		}
		if f == s.builtIn && len(policy.Order) > 0 {
			policy.Default = policy.Order[0].Value
		}
	}
	flags := entry{
		require: Setting{s.Flags.Require, Origin{Layer: "--require"}},
		via:     Setting{s.Flags.Via, Origin{Layer: "--via"}},
	}
	for _, kind := range s.Flags.Prefer {
		flags.prefer = append(flags.prefer, Setting{kind, Origin{Layer: "--prefer"}})
	}
	policy.apply(flags)
	if policy.Via.Value == viaDefault {
		policy.Via = Setting{}
	}
	// Only a system's own entry gives it System V from its headers. A wider
	// "prefer" may date from when it had none, and its plan must not change.
	own := slices.Concat(base.prefer, s.user.platforms[p.OS].prefer, s.user.platforms[p.String()].prefer)
	if policy.skipsSysV = p.TakesSysVFromHeaders() && !slices.ContainsFunc(own, isSysV); policy.skipsSysV {
		policy.Order = slices.DeleteFunc(policy.Order, isSysV)
	}
	return policy
}

func isSysV(kind Setting) bool { return kind.Value == port.SysV }

func (p *Policy) apply(e entry) {
	rest := slices.DeleteFunc(p.Order, func(old Setting) bool {
		return slices.ContainsFunc(e.prefer, func(s Setting) bool { return s.Value == old.Value })
	})
	p.Order = slices.Concat(e.prefer, rest)
	if e.require.Value != "" {
		p.Require = e.require
	}
	if e.via.Value != "" {
		p.Via = e.via
	}
	p.Never = append(p.Never, e.never...)
	for _, flag := range e.link {
		p.Link = append(p.Link, flag.Value)
	}
	maps.Copy(p.Expect, e.expect)
	maps.Copy(p.Limits, e.limits)
}

// LimitNames lists the keys of Policy.Limits in the order for printing.
var LimitNames = []string{"semmni", "semmns", "semmsl", "semopm", "semvmx"}
