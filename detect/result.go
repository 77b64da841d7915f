package detect

import "github.com/semaconf/semaconf/internal/probe"

// A Verdict is what a probe found.
type Verdict string

// The first three verdicts are about the port. The last two are about one
// machine at one time, and mean "could not tell", never "no".
const (
	Works       Verdict = "works"       // every step passed
	Unsupported Verdict = "unsupported" // the system lacks it: ENOSYS, SIGSYS, no such symbol
	Broken      Verdict = "broken"      // the calls succeed and misbehave
	Blocked     Verdict = "blocked"     // limits, mounts, permissions or a deadline got in the way
	Skipped     Verdict = "skipped"     // it could not be built or started
)

// Conclusive reports whether v is Works, Unsupported or Broken.
func (v Verdict) Conclusive() bool { return probe.Verdict(v).Conclusive() }

// Native is the Runner of a probe that ran directly on the machine's kernel.
const Native = "native"

// A Result is the outcome for one back end on one port.
type Result struct {
	Target  string  `json:"target"` // GOOS/GOARCH
	Kind    string  `json:"kind"`   // "unnamed", "named", "sysv", "win32" or "none"
	Via     string  `json:"via"`    // "futex", "syscall", "libc" or "kernel32"
	Verdict Verdict `json:"verdict"`

	Step   string `json:"step"`   // the step that failed
	Errno  string `json:"errno"`  // the error or signal by name, such as "ENOSYS", if there was one
	Runner string `json:"runner"` // Native or the runner's name; empty if there is none
	Detail string `json:"detail"` // what happened
	Remedy string `json:"remedy"` // what to do about it

	Emulated bool     `json:"emulated"`         // an emulator stood in for the port's own kernel or processor
	Link     []string `json:"link,omitempty"`   // the flags that it needed to link: "-pthread", "-lrt"
	Costs    *Costs   `json:"costs,omitempty"`  // set if the verdict is Works
	Digest   string   `json:"digest,omitempty"` // identifies the version of the back end's code that was tested
}

// Costs is what a back end uses and can do, as the probe measured it.
// None of it depends on the machine's limits.
type Costs struct {
	Bytes       int  `json:"bytes"`       // of state outside the kernel, per semaphore: sizeof(sem_t) through libc
	Descriptors int  `json:"descriptors"` // or handles, per semaphore in each process
	Mappings    int  `json:"mappings"`    // per semaphore in each process; -1 if the system cannot tell
	SysVSets    int  `json:"sysv_sets"`   // kernel sets, for a set that is within SEMMSL
	TimedWait   bool `json:"timed_wait"`  // without one, waiters poll
	Value       bool `json:"value"`       // the count can be read
}

// String describes the costs in a few words.
func (c Costs) String() string { return probe.Costs(c).String() }

// Cause says where and how the probe failed, as in "ENOSYS at create".
// It is empty if the verdict is Works.
func (r Result) Cause() string {
	return probe.Result{Verdict: probe.Verdict(r.Verdict), Step: r.Step, Errno: r.Errno}.Cause()
}
