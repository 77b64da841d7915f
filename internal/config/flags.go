package config

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/semaconf/semaconf/internal/port"
)

// TargetHelp describes the value of every --target flag.
const TargetHelp = "comma-separated `LIST` of linux/amd64, darwin, '*/arm64', aarch64-linux-gnu, host or all"

// Flags are the flags of "generate" that choosing depends on.
type Flags struct {
	Lang    string   // LangC, or empty for Go
	Build   []string // for LangC; empty for every build system
	Targets []string
	Prefer  []string
	Require string
	Via     string
	Strict  bool
	Tests   bool
	Sets    Switch
	Permits Switch
	Interop string
}

// FlagSet returns flags that fill in f. The command line and semaconf.lock are both read with it.
func (f *Flags) FlagSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("generate", pflag.ContinueOnError)
	set.SortFlags = false
	set.SetOutput(io.Discard)
	set.StringVar(&f.Lang, "lang", f.Lang, "the `LANGUAGE`: go, or c for a folder that a C project commits (default go)")
	set.StringArrayVar(&f.Build, "build", f.Build, "with --lang c, the build `SYSTEMS` to write files for: "+strings.Join(builds, ", ")+" (default all)")
	set.StringArrayVar(&f.Targets, "target", f.Targets, TargetHelp+" (default: the settings' targets, else all)")
	f.DeclareKinds(set)
	set.StringVar(&f.Via, "via", f.Via, "with `libc`, call the C library on every port that can")
	set.BoolVar(&f.Strict, "strict", f.Strict, "fail unless semaconf.lock has a probe result for every target's back end")
	set.VarPF((*clearable)(&f.Tests), "tests", "", "also write the conformance suite, for go test").NoOptDefVal = "true"
	set.VarPF(&f.Sets, "sets", "", "write Set and Semaphore; --sets=false leaves only what --permits and --interop add").NoOptDefVal = "true"
	set.VarPF(&f.Permits, "permits", "", "also write Pool and Permit, which let at most N holders run at once").NoOptDefVal = "true"
	set.StringVar(&f.Interop, "interop", f.Interop, "also write External, for other programs' semaphores; the `MODE` libc reaches them through the C library")
	set.Lookup("interop").NoOptDefVal = InteropDefault
	return set
}

// A Switch is a flag that is On or Off, or is empty to leave the matter to the settings.
type Switch string

// These are the values of a Switch that has been given.
const (
	On  Switch = "true"
	Off Switch = "false"
)

func (s *Switch) String() string { return string(*s) }

// Type makes pflag's help show no value.
func (s *Switch) Type() string { return "bool" }

// Set takes what a boolean flag does, or nothing.
func (s *Switch) Set(word string) error {
	on, err := strconv.ParseBool(cmp.Or(word, "false"))
	if *s = Switch(strconv.FormatBool(on)); word == "" {
		*s = ""
	}
	return err
}

func (s Switch) or(setting bool) bool { return s == On || s == "" && setting }

// A clearable is a boolean flag that an empty value turns off, as it clears the plan's other flags.
type clearable bool

func (c *clearable) String() string { return strconv.FormatBool(bool(*c)) }
func (c *clearable) Type() string   { return "bool" }

func (c *clearable) Set(word string) error {
	on, err := strconv.ParseBool(cmp.Or(word, "false"))
	*c = clearable(on)
	return err
}

// DeclareKinds adds --prefer and --require to set.
func (f *Flags) DeclareKinds(set *pflag.FlagSet) {
	set.StringArrayVar(&f.Prefer, "prefer", f.Prefer, "move `KINDS` to the front of each port's order: "+strings.Join(port.Kinds, ", "))
	set.StringVar(&f.Require, "require", f.Require, "use `KIND` on every target, or fail")
}

// OverrideKinds puts the --prefer and --require of f in place of both of the
// package's own, if either was given.
func (s *Settings) OverrideKinds(f Flags) error {
	f, err := s.CheckFlags(Flags{Prefer: f.Prefer, Require: f.Require})
	if f.Prefer != nil || f.Require != "" {
		s.Flags.Prefer, s.Flags.Require = f.Prefer, f.Require
	}
	return err
}

// Plan returns the plan's flags, which semaconf.lock records. The others are for one run alone.
func (f Flags) Plan() Flags {
	f.Strict = false
	return f
}

// Args returns the flags as they would be typed, one word each.
func (f Flags) Args() (args []string) {
	defaults := new(Flags).FlagSet()
	f.FlagSet().VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		switch value {
		case "", defaults.Lookup(flag.Name).DefValue:
		case flag.NoOptDefVal:
			args = append(args, "--"+flag.Name)
		default:
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}

// Arg returns the word that Args has for a flag such as "--target", or "" if it has none.
func (f Flags) Arg(name string) string {
	for _, arg := range f.Args() {
		if FlagName(arg) == name {
			return arg
		}
	}
	return ""
}

// FlagName returns one of the words from Args without its value.
func FlagName(arg string) string {
	name, _, _ := strings.Cut(arg, "=")
	return name
}

// SetFlags checks flags as they were typed, and keeps their plain forms.
func (s *Settings) SetFlags(f Flags) (err error) {
	if s.Flags, err = s.CheckFlags(f); err == nil && s.Flags.Lang == LangC {
		err = s.Flags.checkForC()
	} else if err == nil && len(s.Flags.Build) > 0 {
		err = errors.New("--build: only a folder for C has that; add --lang c")
	} else if err == nil && !s.Sets() && !s.Permits() && s.Interop() == "" {
		err = errors.New("with no sets the package would be empty: --sets=false, like `sets: false`, needs --permits or --interop")
	}
	return err
}

// CheckFlags returns the plain forms of flags as they were typed.
func (s *Settings) CheckFlags(f Flags) (Flags, error) {
	var errs []error
	check := func(flag string, err error) {
		if err != nil {
			errs = append(errs, errors.New("--"+flag+": "+strings.ReplaceAll(err.Error(), "\n", "\n--"+flag+": ")))
		}
	}
	var err error
	f.Lang, err = parseLang(f.Lang)
	check("lang", err)
	f.Build, err = parseEach(f.Build, oneOf("build system", builds...))
	slices.Sort(f.Build)
	check("build", err)
	if f.Lang == LangC {
		f.Targets, err = s.ParseCTargets(f.Targets...)
	} else {
		f.Targets, err = s.ParseTargets(f.Targets...)
	}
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
	if f.Interop != "" {
		f.Interop, err = parseInterop(f.Interop)
		check("interop", err)
		if f.Interop == "" && s.user.interop != "" {
			f.Interop = string(Off)
		}
	}
	// A flag that asks for the default is kept only if the settings say otherwise.
	if f.Sets == On && !s.user.noSets {
		f.Sets = ""
	}
	if f.Permits == Off && !s.user.permits {
		f.Permits = ""
	}
	return f, errors.Join(errs...)
}

// Sets reports whether the output is to have sets.
func (s *Settings) Sets() bool { return s.Flags.Sets.or(!s.user.noSets) }

// Permits reports whether the output is to have pools.
func (s *Settings) Permits() bool { return s.Flags.Permits.or(s.user.permits) }
