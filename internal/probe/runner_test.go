package probe

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for command, want := range map[string][]string{
		"":                          nil,
		" zig  cc\t-target x ":      {"zig", "cc", "-target", "x"},
		`"C:\Program Files\cc" ''`:  {`C:\Program Files\cc`, ""},
		`cc -DNAME="a b" 'it"s ok'`: {"cc", `-DNAME="a`, `b"`, `it"s ok`},
	} {
		if got, err := SplitCommand(command); err != nil || !slices.Equal(got, want) {
			t.Errorf("SplitCommand(%q) = %q, %v, want %q", command, got, err, want)
		}
	}
}
