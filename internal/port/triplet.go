package port

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A spelling is a pattern for one part of a GNU triplet, and Go's name for it.
type spelling struct{ pattern, name string }

// Each list is searched in order. A part that is in neither may already be Go's name.
var (
	tripletProcessors = []spelling{
		{`x86_64(h|_v\d)?`, "amd64"},
		{`i[3-6]86|x86`, "386"},
		{`aarch64_be`, "arm64be"},
		{`aarch64|arm64e`, "arm64"},
		{`armeb.*|armv\w+b`, "armbe"},
		{`armv\w+|thumb(v\w+)?`, "arm"},
		{`loongarch64`, "loong64"},
		{`mipsel`, "mipsle"},
		{`mips64el`, "mips64le"},
		{`powerpc`, "ppc"},
		{`powerpc64`, "ppc64"},
		{`powerpc64le`, "ppc64le"},
		{`riscv64\w+`, "riscv64"},
		{`sparcv9`, "sparc64"},
		{`wasm32`, "wasm"},
	}
	tripletSystems = []spelling{
		{`androideabi`, "android"},
		{`macosx?`, "darwin"},
		{`tvos|watchos|xros|visionos`, "ios"},
		{`dragonflybsd`, "dragonfly"},
		{`netbsdelf`, "netbsd"},
		{`mingw`, "windows"},
		{`emscripten`, "js"},
		{`wasi|wasip1`, "wasip1"},
	}
)

// FromTriplet returns the port that a GNU triplet such as aarch64-linux-gnu names.
// The vendor may be left out, and the system may end in a version.
func FromTriplet(triplet string) (p Port, ok bool) {
	parts := strings.Split(strings.ToLower(triplet), "-")
	if len(parts) == 1 {
		return Port{}, false
	}
	p = Port{tripletSystem(parts[1:], KnownOS), goName(parts[0], tripletProcessors, KnownArch)}
	return p, p.OS != "" && p.Arch != "" && !hasShortPointers(parts)
}

// hasShortPointers reports whether a triplet has 32-bit pointers on a 64-bit processor, which no port of Go's has.
func hasShortPointers(parts []string) bool {
	return slices.ContainsFunc(parts[1:], func(part string) bool {
		return strings.HasSuffix(part, "x32") || strings.HasSuffix(part, "abin32") || strings.HasSuffix(part, "ilp32")
	})
}

// tripletSystem returns the last of the parts that is a system, because Android's triplets say linux first.
func tripletSystem(parts, known []string) (system string) {
	for _, part := range parts {
		for _, word := range []string{part, strings.TrimRight(part, "0123456789.")} {
			system = cmp.Or(goName(word, tripletSystems, known), system)
		}
	}
	return system
}

// ForC returns a C compiler's target, which need not be a port of Go's. The word is
// a triplet with any processor, or else has the given halves, with "*" for one left out.
func ForC(word, system, processor string) (p Port, ok bool) {
	systems := slices.Concat(KnownOS, slices.Sorted(maps.Keys(CSystems)), []string{Other})
	processors := slices.Concat(KnownArch, slices.Sorted(maps.Keys(CProcessors)), []string{Other, Any})
	parts := strings.Split(word, "-")
	if len(parts) == 1 || strings.Contains(word, "/") {
		p = Port{system, strings.Replace(processor, "*", Any, 1)}
		return p, slices.Contains(systems, p.OS) && slices.Contains(processors, p.Arch)
	}
	p = Port{tripletSystem(parts[1:], systems), cmp.Or(goName(parts[0], tripletProcessors, processors), Other)}
	switch last := parts[len(parts)-1]; {
	case last == "msys", last == "cygnus":
		p.OS = "cygwin"
	case p.OS == "" && strings.TrimRight(last, "0123456789.") == "gnu" && (len(parts) == 2 || len(parts) == 3 && slices.Contains([]string{"pc", "unknown"}, parts[1])):
		p.OS = "hurd" // GNU with no other kernel is the Hurd.
	}
	if hasShortPointers(parts) && p.Arch == "amd64" {
		p.Arch = "x32"
	} else if hasShortPointers(parts) {
		p.Arch = Other
	}
	return p, p.OS != ""
}

// goName returns Go's name for word, or "" if it has none.
func goName(word string, spellings []spelling, known []string) string {
	for _, s := range spellings {
		if regexp.MustCompile(`^(` + s.pattern + `)$`).MatchString(word) {
			return s.name
		}
	}
	if slices.Contains(known, word) {
		return word
	}
	return ""
}
