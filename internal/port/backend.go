package port

import (
	"slices"
	"strings"
)

// These are the kinds of semaphore.
const (
	Unnamed = "unnamed"
	SysV    = "sysv"
	Named   = "named"
	Win32   = "win32"
	None    = "none"
)

// Libc is the route through the C library.
const Libc = "libc"

// A Backend is a kind of semaphore and the route by which it is reached.
type Backend struct{ Kind, Via string }

// A recipe says where a back end builds, and from which of the template packages.
type recipe struct {
	Backend
	systems string // the build tags of the systems that it builds on
	dir     string // its package, below Templates
}

// recipes is the one list of back ends. Within a kind, the preferred route comes first.
var recipes = []recipe{
	{Backend{Unnamed, "futex"}, "linux freebsd darwin openbsd netbsd dragonfly", "futex"},
	{Backend{Unnamed, Libc}, "unix", "posixunnamed"},
	{Backend{SysV, "syscall"}, "linux freebsd netbsd dragonfly", "sysv"},
	{Backend{SysV, Libc}, "unix", "sysv"},
	{Backend{Named, Libc}, "unix", "posixnamed"},
	{Backend{Win32, "kernel32"}, "windows", "win32"},
}

// AllBackends lists every back end, in the order of the recipes.
var AllBackends = fromRecipes(func(r recipe) Backend { return r.Backend })

// Kinds lists every kind, in the same order.
var Kinds = fromRecipes(func(r recipe) string { return r.Kind })

func fromRecipes[T comparable](field func(recipe) T) (all []T) {
	for _, r := range recipes {
		all = append(all, field(r))
	}
	return slices.Compact(all)
}

func (b Backend) recipe() recipe {
	if i := slices.Index(AllBackends, b); i >= 0 {
		return recipes[i]
	}
	return recipe{}
}

func (b Backend) String() string {
	if b.Via == "" {
		return b.Kind
	}
	return b.Kind + " via " + b.Via
}

// HasGlibcRoute reports whether an External can speak glibc's sem_t directly on p.
func (p Port) HasGlibcRoute() bool {
	return p.OS == "linux" && p.hasAnyTag("amd64 arm64 loong64 mips64 mips64le ppc64 ppc64le riscv64 s390x")
}

// Backends lists those that can be built for p, whether or not they work there.
func (p Port) Backends() []Backend {
	return slices.DeleteFunc(slices.Clone(AllBackends), func(b Backend) bool { return !p.Has(b) })
}

// Routes lists the back ends of one kind that can be built for p.
func (p Port) Routes(kind string) []Backend {
	return slices.DeleteFunc(p.Backends(), func(b Backend) bool { return b.Kind != kind })
}

// Has reports whether b can be built for p.
func (p Port) Has(b Backend) bool { return p.hasAnyTag(b.recipe().systems) }

// NeedsCgo reports whether b needs cgo on p. On four systems, Go reaches the
// C library by dynamic import instead.
func (p Port) NeedsCgo(b Backend) bool {
	return b.Via == Libc && !p.hasAnyTag("darwin openbsd solaris aix")
}

// ProbesWithCC reports whether a C compiler has any part in building p's probes.
func (p Port) ProbesWithCC() bool {
	return p.LinksOnlyWithCgo() || slices.ContainsFunc(p.Backends(), p.NeedsCgo)
}

// IsForC reports whether b makes the calls that a C program would. The direct
// routes go round the C library, so they say nothing about it.
func (b Backend) IsForC() bool { return b.Via == Libc || b.Kind == Win32 }

// TakesSysVFromHeaders reports whether p is a Unix whose System V constants the
// templates do not have, so that cgo must read them from its headers.
func (p Port) TakesSysVFromHeaders() bool {
	return p.isUnix() && !p.hasAnyTag("linux freebsd netbsd dragonfly darwin openbsd solaris aix")
}

// MustProve reports whether b may be chosen for p only once it has run there.
// On these ports the futex has never run, and another back end is the default.
// Only a result from a real machine may change that default.
func (p Port) MustProve(b Backend) bool {
	return b.Via == "futex" && p.hasAnyTag("darwin openbsd netbsd dragonfly")
}

func (p Port) hasAnyTag(tags string) bool { return slices.ContainsFunc(strings.Fields(tags), p.HasTag) }

// LinkFlags are the flags that some C library needs for its semaphores.
var LinkFlags = []string{"-pthread", "-lrt"}

// LinkFlagsFor returns the flags to link a kind with: those that a probe needed
// and, for POSIX semaphores, those that the settings give.
func LinkFlagsFor(kind string, probed, fromSettings []string) []string {
	return slices.DeleteFunc(slices.Clone(LinkFlags), func(flag string) bool {
		return !slices.Contains(probed, flag) && (kind != Unnamed && kind != Named || !slices.Contains(fromSettings, flag))
	})
}

// KindNamed returns the kind that people mean by word, in any letter case and
// with any punctuation: "UNNAMED_POSIX", "System V".
func KindNamed(word string) (kind string, ok bool) {
	word = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(word))
	word = strings.TrimSuffix(strings.TrimPrefix(word, "posix"), "posix")
	switch word {
	case "systemv", "sys5", "system5":
		return SysV, true
	case "windows":
		return Win32, true
	}
	return word, word == None || slices.Contains(Kinds, word)
}
