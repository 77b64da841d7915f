// Package settings overlays the built-in platforms.yaml with the user's,
// and both with flags.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf"
	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/userfile"
)

// FileName is the name of the built-in file, and of the user's.
const FileName = "platforms.yaml"

// Settings is the three layers together.
type Settings struct {
	Ports []port.Port // every port that either file declares, sorted
	Flags Flags

	builtIn, user *file
}

// Flags are those flags of "generate" that its output depends on.
type Flags struct {
	Targets []string
	Prefer  []string
	Require string
	Via     string
	Strict  bool
	Tests   bool
}

// Args returns the flags as they would be typed, one word each.
func (f Flags) Args() (args []string) {
	for _, flag := range [][2]string{
		{"target", strings.Join(f.Targets, ",")}, {"prefer", strings.Join(f.Prefer, ",")}, {"require", f.Require}, {"via", f.Via},
	} {
		if flag[1] != "" {
			args = append(args, "--"+flag[0]+"="+flag[1])
		}
	}
	if f.Strict {
		args = append(args, "--strict")
	}
	if f.Tests {
		args = append(args, "--tests")
	}
	return args
}

// Load reads the built-in file, and the one in dir if there is one.
func Load(dir string) (*Settings, error) {
	path := filepath.Join(dir, FileName)
	content, err := userfile.Read(path)
	if _, lstatErr := os.Lstat(path); errors.Is(lstatErr, fs.ErrNotExist) { // a dangling link is an error
		err = nil
		if _, ymlErr := os.Stat(filepath.Join(dir, "platforms.yml")); ymlErr == nil {
			err = fmt.Errorf("%s is not read: rename it to %s", filepath.Join(dir, "platforms.yml"), FileName)
		}
	}
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// Parse overlays the built-in file with content, which errors call name.
func Parse(name, content string) (*Settings, error) {
	data, err := semaconf.Files.ReadFile(FileName)
	if err != nil {
		return nil, err
	}
	s := &Settings{}
	if s.builtIn, s.Ports, err = parseFile("built-in "+FileName, userfile.Decode(data), nil); err != nil {
		return nil, err
	}
	if s.user, s.Ports, err = parseFile(name, content, s.Ports); err != nil {
		return nil, err
	}
	return s, nil
}

// SetFlags checks flags as they were typed, and keeps their plain forms.
func (s *Settings) SetFlags(f Flags) error {
	var errs []error
	check := func(flag string, err error) {
		if err != nil {
			errs = append(errs, errors.New("--"+flag+": "+strings.ReplaceAll(err.Error(), "\n", "\n--"+flag+": ")))
		}
	}
	var err error
	f.Targets, err = s.ParseTargets(f.Targets...)
	check("target", err)
	f.Prefer, err = parseEach(f.Prefer, ParseKind)
	check("prefer", err)
	if f.Require != "" {
		f.Require, err = ParseKind(f.Require)
		check("require", err)
	}
	if f.Via != "" {
		f.Via, err = parseVia(f.Via)
		check("via", err)
	}
	s.Flags = f
	return errors.Join(errs...)
}

// An Origin is where a setting came from.
type Origin struct {
	Layer string // BuiltIn, FileName, or a flag such as "--prefer"
	Line  int    // in a file; it is for people, and never enters generated files
}

// BuiltIn is the Layer of semaconf's own defaults.
const BuiltIn = "the built-in table"

func (o Origin) String() string {
	if o.Layer == FileName {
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
	Expect  map[string]Setting // by kind; each value is a conclusive detect.Verdict
	Link    []string
	Limits  map[string]int

	Default        string // the kind that comes first in the built-in table
	Reason, Source string // for Default
	UserReason     string
	UserSource     string
}

// Policy applies, in order: the built-in entries for the GOOS and the port,
// the top of the user's file, its entries for the same two, and the flags.
func (s *Settings) Policy(p port.Port) Policy {
	policy := Policy{Expect: map[string]Setting{}, Limits: map[string]int{}}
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
	return policy
}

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

// Expected returns the verdict that the settings expect of a kind, if any.
func (p Policy) Expected(kind string) detect.Verdict { return detect.Verdict(p.Expect[kind].Value) }

// LimitNames lists the keys of Policy.Limits in the order for printing.
var LimitNames = []string{"semmni", "semmns", "semmsl", "semopm", "semvmx"}
