package config

import (
	"slices"

	"github.com/spf13/pflag"
)

// Typed is the flags of one command line, and which of the plan's flags it names.
type Typed struct {
	Flags
	Names []string // such as "--target"
}

// TypedIn returns f, which parsed has filled in, with the names that were given.
func TypedIn(parsed *pflag.FlagSet, f Flags) Typed {
	t := Typed{Flags: f}
	f.FlagSet().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "strict" && parsed.Changed(flag.Name) {
			t.Names = append(t.Names, "--"+flag.Name)
		}
	})
	return t
}

// Over returns base, changed in only what t names. An empty value clears a flag.
func (t Typed) Over(base Flags) Flags {
	base.Strict = t.Strict
	from := t.FlagSet()
	base.FlagSet().VisitAll(func(flag *pflag.Flag) {
		value := flag.Value
		if slices.Contains(t.Names, "--"+flag.Name) {
			value = from.Lookup(flag.Name).Value
		}
		// Neither call can fail, as a flag of the same type has the value.
		if list, isList := value.(pflag.SliceValue); isList {
			_ = flag.Value.(pflag.SliceValue).Replace(slices.DeleteFunc(list.GetSlice(), func(word string) bool { return word == "" }))
		} else {
			_ = flag.Value.Set(value.String())
		}
	})
	return base
}
