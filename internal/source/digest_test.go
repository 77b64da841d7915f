package source

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
)

var sample = map[string]string{
	"a.go": `//go:build unix

package sema

//go:cgo_import_dynamic libc_f f "libc.so"
//go:linkname f libc_f

// call calls.
//
//go:uintptrescapes
func call(a, b int) { use([]int{a, b}, "x // y"); return }

func next() {
	stop()
	return
	stop()
}
`,
	"b.go": `package sema

// This is not C.

/*
#cgo LDFLAGS: -lrt
#define TWICE(n) 2 * n
static int f(int a, int b) { return a - -b; } // It adds.
static char *s = "p // q";
*/
import "C"
`,
	"c_linux.s": `#define JUMP(fn) \
	JMP fn(SB)

// This is a stub.
TEXT stub(SB),$0
	RET
`,
}

func digestOfSample(files map[string]string) string {
	var all []File
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if f := NewFile(name, []byte(files[name])); f.Matches(port.Port{OS: "linux", Arch: "amd64"}) {
			all = append(all, f)
		}
	}
	return digestOf(all)
}

func TestDigestFollowsOnlyTheCode(t *testing.T) {
	const same, differs = true, false
	for name, c := range map[string]struct {
		old, now string
		same     bool
	}{
		"a comment":                    {"// call calls.", "// It is /* new */.\n// See go:linkname.", same},
		"a comment in a line":          {"\tstop()\n\treturn", "\tstop( /* now */ ) //nolint:all // Why.\n\n\treturn", same},
		"a comment above the C":        {"This is not C.", "Nor is this.", same},
		"a comment in C":               {"// It adds.", "\n// It's \"a sum\".", same},
		"a comment in assembly":        {"// This is a stub.", "/* It\nreturns. */\n", same},
		"line breaks for semicolons":   {`{ use([]int{a, b}, "x // y"); return }`, "{\nuse([]int{a, b}, \"x // y\")\nreturn\n}", same},
		"trailing commas":              {`{a, b}, "x // y")`, "{\na,\nb, // Last.\n},\n\"x // y\",\n)", same},
		"a line break in C":            {"(int a, int b) { return", "(\n\tint a,\n\tint b)\n{\n\treturn", same},
		"a continued line in assembly": {"\\\n\tJMP", "JMP", same},
		"line ends":                    {"\n", "\r\n", same},

		"a name":                     {"func next", "func other", differs},
		"an order":                   {"{a, b}", "{b, a}", differs},
		"a comma":                    {"call(a, b int)", "call(a b int)", differs},
		"a string":                   {"x // y", "x // z", differs},
		"a line break after return":  {"return\n\tstop()", "return stop()", differs},
		"a constraint":               {"build unix", "build unix && !race", differs},
		"a link name":                {"linkname f libc_f", "linkname f libc_g", differs},
		"a library":                  {"libc.so", "libc.so.1", differs},
		"a directive made a comment": {"//go:uintptrescapes", "// go:uintptrescapes", differs},
		"a link flag":                {"-lrt", "-pthread", differs},
		"an operator in C":           {"a - -b", "a --b", differs},
		"a string in C":              {"p // q", "p // r", differs},
		"a macro's parameters":       {"TWICE(n)", "TWICE (n)", differs},
		"a macro's end":              {"2 * n", "2\n* n", differs},
		"C made a comment":           {"*/\nimport", "*/\n\nimport", differs},
		"an instruction":             {"RET", "NOP", differs},
		"a line break in assembly":   {"$0\n\tRET", "$0 RET", differs},
	} {
		edited := map[string]string{}
		for file, content := range sample {
			edited[file] = strings.ReplaceAll(content, c.old, c.now)
		}
		if maps.Equal(edited, sample) {
			t.Errorf("%s: the sample has no %q", name, c.old)
		} else if got := digestOfSample(edited) == digestOfSample(sample); got != c.same {
			t.Errorf("%s: the digest stays the same: %t, want %t", name, got, c.same)
		}
	}
}

func TestDigestFollowsANameOnlyIfItPicksPorts(t *testing.T) {
	for name, want := range map[string]bool{"z.go": true, "z_linux.go": true, "a_darwin.go": false} {
		renamed := maps.Clone(sample)
		renamed[name] = sample["a.go"]
		delete(renamed, "a.go")
		if got := digestOfSample(renamed) == digestOfSample(sample); got != want {
			t.Errorf("as %s, the digest stays the same: %t, want %t", name, got, want)
		}
	}
}

func TestEachBackendHasItsOwnDigest(t *testing.T) {
	p, seen := port.Port{OS: "linux", Arch: "amd64"}, map[string]bool{}
	for _, b := range p.Backends() {
		seen[Digest(p, b, false)], seen[Digest(p, b, true)] = true, true
	}
	if want := 2 * len(p.Backends()); len(seen) != want {
		t.Errorf("there are %d digests, want %d", len(seen), want)
	}
}
