package port

import (
	"cmp"
	"fmt"
	"path"
)

// Templates is the folder of the template packages.
const Templates = "templates/internal"

// A Package is one of this module's. It prints as the name that code calls it by.
type Package struct {
	Dir string // relative to the module's root
	As  string // the name to import it under, if not its own
}

// Template returns the package in a folder below Templates.
func Template(dir string) Package { return Package{Dir: Templates + "/" + dir} }

func (p Package) String() string { return cmp.Or(p.As, path.Base(p.Dir)) }

// Code is some Go, with the packages of this module that it needs.
type Code struct {
	Text     string
	Packages []Package
}

func (c Code) String() string { return c.Text }

// Codef is fmt.Sprintf for Go. The result needs each Package among args, and all that each Code among them needs.
func Codef(format string, args ...any) Code {
	c := Code{Text: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		switch arg := arg.(type) {
		case Package:
			c.Packages = append(c.Packages, arg)
		case Code:
			c.Packages = append(c.Packages, arg.Packages...)
		}
	}
	return c
}

// Dirs returns the folders of the packages that c needs.
func (c Code) Dirs() (dirs []string) {
	for _, p := range c.Packages {
		dirs = append(dirs, p.Dir)
	}
	return dirs
}

// FutexCalls is the value that has a port's futex calls.
var FutexCalls = Codef("%s.Calls{}", Template("sys/sysfutex"))

// Package returns the template package that implements b.
func (b Backend) Package() Package { return Template(b.recipe().dir) }

// Code returns the expression for b's set.Backend on p.
func (p Port) Code(b Backend) Code {
	if calls := p.Calls(b); calls.Text != "" {
		return Codef("%s.Backend{Calls: %s}", b.Package(), calls)
	}
	return Codef("%s.Backend{}", b.Package())
}

// Calls returns the expression for the bare calls that b is handed on p. It is empty if b makes its own.
func (p Port) Calls(b Backend) Code {
	switch {
	case b.Via == "futex":
		return FutexCalls
	case b == Backend{SysV, "syscall"}:
		return Codef("%s.Direct{}", Template("sys/sysvsem"))
	case p.NeedsCgo(b):
		return Codef("%s.Calls{}", Template("sys/cgo/c"+b.Kind))
	case b.Via == Libc:
		return Codef("%s.Calls{}", Template("sys/libc"))
	}
	return Code{}
}
