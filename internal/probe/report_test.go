package probe

import (
	"strings"
	"testing"
	"unicode"
)

const passingReport = `Welcome to the machine!
semaconf-probe port "linux/arm"
semaconf-probe backend "sysv/syscall"
semaconf-probe step "costs"
semaconf-probe bytes "0"
semaconf-probe descriptors "0"
semaconf-probe sysv-sets "1"
semaconf-probe timed-wait "true"
semaconf-probe value "true"
semaconf-probe verdict "works"
`

func judgeOutput(stdout, stderr string) Result {
	j := Job{Result: Result{Target: "linux/arm", Kind: "sysv", Via: "syscall", Runner: Native}}
	return j.judge(parseReport(stdout), outcome{stdout: stdout, stderr: stderr})
}

func TestReportThroughATerminal(t *testing.T) {
	if r := judgeOutput(strings.ReplaceAll(passingReport, "\n", "\r\n"), ""); r.Verdict != Works || *r.Costs != (Costs{Mappings: -1, SysVSets: 1, TimedWait: true, Value: true}) {
		t.Errorf("got %+v", r)
	}
	for cut := range len(passingReport) - 1 {
		if r := judgeOutput(passingReport[:cut], ""); r.Verdict.Conclusive() {
			t.Fatalf("the first %d bytes gave %+v", cut, r)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add(passingReport, "")
	f.Add(passingReport[:120], "SIGSYS: bad system call\n")
	f.Add(`semaconf-probe port "linux/arm"`+"\n"+`semaconf-probe errno "\x1b\n"`+"\n"+`semaconf-probe verdict "broken"`, "\xff")
	f.Fuzz(func(t *testing.T, stdout, stderr string) {
		r := judgeOutput(stdout, stderr)
		switch {
		case r.Verdict.Conclusive() && r.Errno != "SIGSYS" && !strings.Contains(stdout, "semaconf-probe verdict "):
			t.Errorf("a verdict with no verdict line: %+v", r)
		case (r.Verdict == Works) != (r.Remedy == "") || (r.Verdict == Works) != (r.Step == ""):
			t.Errorf("no step or no remedy: %+v", r)
		case strings.ContainsFunc(r.Step+r.Errno+r.Runner+r.Detail, unicode.IsControl):
			t.Errorf("control characters: %+v", r)
		}
	})
}

// The runtime opens and closes handles of its own, above all on Windows.
func TestUnknownCostIsNoVerdict(t *testing.T) {
	r := judgeOutput(strings.Replace(passingReport, `descriptors "0"`, `descriptors "-1"`, 1), "")
	if r.Verdict != Works || r.Costs.Descriptors != -1 || Validate(r) != nil {
		t.Errorf("got %+v, and %v from Validate", r, Validate(r))
	}
}
