package probe

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Results that users have kept must go on opening, so this text never changes.
const format1 = `{"type": "semaconf-results", "format": 1, "results": [
{"target": "netbsd/amd64", "kind": "named", "via": "libc", "verdict": "works", "step": "", "errno": "", "runner": "native",
 "detail": "", "remedy": "", "emulated": true, "link": ["-lrt"],
 "costs": {"bytes": 8, "descriptors": 1, "mappings": -1, "sysv_sets": 0, "timed_wait": true, "value": true}},
{"target": "netbsd/amd64", "kind": "sysv", "via": "syscall", "verdict": "blocked", "step": "create", "errno": "ENOSPC", "runner": "native",
 "detail": "full", "remedy": "raise it", "emulated": false}]}`

func TestFormat1(t *testing.T) {
	want := []Result{
		{
			Target: "netbsd/amd64", Kind: "named", Via: "libc", Verdict: Works, Runner: "native", Emulated: true, Link: []string{"-lrt"},
			Costs: &Costs{Bytes: 8, Descriptors: 1, Mappings: -1, TimedWait: true, Value: true},
		},
		{Target: "netbsd/amd64", Kind: "sysv", Via: "syscall", Verdict: Blocked, Step: "create", Errno: "ENOSPC", Runner: "native", Detail: "full", Remedy: "raise it"},
	}
	if got, err := Decode(format1); err != nil || !cmp.Equal(got, want) {
		t.Errorf("%v\n%s", err, cmp.Diff(want, got))
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{format1, format1[:100], "null", `{"type": "semaconf-results", "format": 1, "results": [null]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		read, err := Decode(content)
		if err != nil {
			return
		}
		if again, err := Decode(Encode(read)); err != nil || !cmp.Equal(read, again, cmpopts.EquateEmpty()) {
			t.Errorf("it does not survive being written: %v\n%s", err, cmp.Diff(read, again))
		}
	})
}
