package port

import (
	"slices"
	"strings"
)

// The kinds of semaphore.
const (
	Unnamed = "unnamed"
	SysV    = "sysv"
	Named   = "named"
	Win32   = "win32"
	None    = "none"
)

// Libc is the route through the C library.
const Libc = "libc"

// Kinds lists the real kinds in their fixed order.
var Kinds = []string{Unnamed, SysV, Named, Win32}

// A Backend is a kind of semaphore and the way it is reached.
type Backend struct{ Kind, Via string }

func (b Backend) String() string {
	if b.Via == "" {
		return b.Kind
	}
	return b.Kind + " via " + b.Via
}

// AllBackends lists every back end by kind, with the direct route first.
var AllBackends = []Backend{
	{Unnamed, "futex"}, {Unnamed, Libc}, {SysV, "syscall"}, {SysV, Libc}, {Named, Libc}, {Win32, "kernel32"},
}

// Backends lists those that can be built for p, whether or not they work there.
func (p Port) Backends() []Backend {
	return slices.DeleteFunc(slices.Clone(AllBackends), func(b Backend) bool { return !p.Has(b) })
}

// Has reports whether b can be built for p.
func (p Port) Has(b Backend) bool {
	switch b {
	case Backend{Unnamed, "futex"}:
		return p.hasAnyTag("linux", "freebsd")
	case Backend{SysV, "syscall"}:
		return p.hasAnyTag("linux", "freebsd", "netbsd", "dragonfly")
	case Backend{SysV, Libc}: // it needs a file of the system's constants
		return p.hasAnyTag("linux", "freebsd", "netbsd", "dragonfly") || p.importsLibc()
	case Backend{Unnamed, Libc}, Backend{Named, Libc}:
		return p.isUnix()
	case Backend{Win32, "kernel32"}:
		return p.OS == "windows"
	}
	return false
}

// NeedsCgo reports whether b needs cgo on p.
func (p Port) NeedsCgo(b Backend) bool { return b.Via == Libc && !p.importsLibc() }

// importsLibc reports whether Go reaches p's C library by dynamic import.
func (p Port) importsLibc() bool { return p.hasAnyTag("darwin", "openbsd", "solaris", "aix") }

func (p Port) hasAnyTag(tags ...string) bool { return slices.ContainsFunc(tags, p.HasTag) }

// LinkFlags are the flags that some C library needs for its semaphores.
var LinkFlags = []string{"-pthread", "-lrt"}

// KindNamed returns the kind that people mean by word, in any letter case and
// with any punctuation: "UNNAMED_POSIX", "System V".
func KindNamed(word string) (kind string, ok bool) {
	word = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(word))
	switch word = strings.TrimSuffix(strings.TrimPrefix(word, "posix"), "posix"); word {
	case "systemv", "sys5", "system5":
		return SysV, true
	case "windows":
		return Win32, true
	}
	return word, word == None || slices.Contains(Kinds, word)
}
