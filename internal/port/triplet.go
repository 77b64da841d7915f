package port

import (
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
	p.Arch = goName(parts[0], tripletProcessors, KnownArch)
	for _, part := range parts[1:] {
		// These have 32-bit pointers on a 64-bit processor, which no port has.
		if strings.HasSuffix(part, "x32") || strings.HasSuffix(part, "abin32") || strings.HasSuffix(part, "ilp32") {
			return Port{}, false
		}
		// The last system counts, because Android's triplets say linux first.
		for _, word := range []string{part, strings.TrimRight(part, "0123456789.")} {
			if goos := goName(word, tripletSystems, KnownOS); goos != "" {
				p.OS = goos
			}
		}
	}
	return p, p.OS != "" && p.Arch != ""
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
