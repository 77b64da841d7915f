package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// A report is what a probe printed: lines of "semaconf-probe KEY VALUE", with
// the value quoted. The last value of a key counts. Other lines are a runner's.
type report map[string]string

func parseReport(output string) report {
	r := report{}
	for line := range strings.Lines(output) {
		_, line, ours := strings.Cut(strings.TrimSpace(line), "semaconf-probe ")
		key, quoted, _ := strings.Cut(line, " ")
		if value, err := strconv.Unquote(quoted); ours && err == nil && r["verdict"] == "" {
			r[key] = value
		}
	}
	return r
}

func (r report) started() bool { return r["port"] != "" }

var notInName = regexp.MustCompile(`[^A-Za-z0-9._+-]`)

// PlainName makes s safe to record in semaconf.lock as a step, an errno or a runner.
func PlainName(s string) string {
	s = notInName.ReplaceAllString(s, "_")
	return s[:min(len(s), 64)]
}

// judge gives the verdict. A verdict is conclusive only if the probe stated it,
// or if SIGSYS killed the probe during a step that it had announced.
func (j Job) judge(rep report, ran outcome) Result {
	r := j.Result
	r.Step = cmp.Or(PlainName(rep["step"]), "start")
	if emulator := PlainName(rep["emulator"]); emulator != "" {
		r.Emulated = true
		if r.Runner == Native {
			r.Runner = emulator
		}
	}
	verdict, costs := Verdict(rep["verdict"]), rep.costs()
	wantPort := r.Target
	if j.InC {
		wantPort = "c" // It does not know Go's names for ports.
	}
	switch {
	case rep.started() && (rep["port"] != wantPort || rep["backend"] != "" && rep["backend"] != r.Kind+"/"+r.Via):
		r.Verdict, r.Step = Skipped, "start"
		r.Detail = fmt.Sprintf("the answer came from a probe of %s on %s", rep["backend"], rep["port"])
	case rep.started() && verdict == Works && (costs != nil || j.InC):
		r.Verdict, r.Step, r.Costs = Works, "", costs
	case rep.started() && (verdict == Unsupported || verdict == Broken || verdict == Blocked):
		r.Verdict, r.Errno, r.Detail = verdict, PlainName(rep["errno"]), rep["detail"]
	default:
		r.Verdict, r.Errno, r.Detail = j.judgeSilence(rep, ran)
	}
	r.Detail = text.Clip(r.Detail, 500)
	r.Remedy = remedy(r, rep["lacks"], text.Clip(rep["folder"], 200))
	return r
}

// fatalSignal matches how Go's runtime, qemu and shells report a death.
var fatalSignal = regexp.MustCompile(`(?m)^SIG[A-Z]+\b|(?i:bad system call)`)

// FatalSignal names the signal that ended a command, or the errno that kept it
// from starting. It returns "" if there was neither.
func FatalSignal(err error, stderr string) string {
	match := fatalSignal.FindString(stderr)
	if match != "" && !strings.HasPrefix(match, "SIG") {
		match = "SIGSYS"
	}
	return cmp.Or(causeName(err), PlainName(match))
}

func (j Job) judgeSilence(rep report, ran outcome) (verdict Verdict, errno, detail string) {
	switch {
	case errors.Is(ran.cutShort, context.DeadlineExceeded):
		return Blocked, "ETIMEDOUT", "no answer within " + j.Timeout.String()
	case errors.Is(ran.cutShort, errFlood):
		return Blocked, "EFBIG", fmt.Sprintf("stopped after more than %d KiB of output", maxOutput>>10)
	case ran.cutShort != nil:
		return Blocked, "EINTR", "interrupted"
	}
	errno = FatalSignal(ran.err, ran.stderr)
	detail = "it exited with no verdict"
	if ran.err != nil && !errors.Is(ran.err, exec.ErrWaitDelay) {
		detail = ran.err.Error()
	}
	if said, _, _ := strings.Cut(strings.TrimSpace(ran.stderr), "\ngoroutine "); said != "" {
		detail += ": " + text.Clip(said, 300)
	}
	switch {
	case !rep.started():
		return Skipped, errno, "the probe did not start: " + detail
	case errno == "SIGSYS" && rep["step"] != "":
		return Unsupported, errno, "the system killed the probe for making the call"
	}
	return Blocked, errno, "the probe gave no verdict: " + detail
}

// costs returns nil if any cost is missing, which means that the report was cut short.
func (r report) costs() *Costs {
	c := &Costs{}
	var errs [6]error
	c.Bytes, errs[0] = strconv.Atoi(r["bytes"])
	c.Descriptors, errs[1] = strconv.Atoi(r["descriptors"])
	c.Mappings, errs[2] = strconv.Atoi(cmp.Or(r["mappings"], "-1"))
	c.SysVSets, errs[3] = strconv.Atoi(r["sysv-sets"])
	c.TimedWait, errs[4] = strconv.ParseBool(r["timed-wait"])
	c.Value, errs[5] = strconv.ParseBool(r["value"])
	if errors.Join(errs[:]...) != nil || min(c.Bytes, c.Descriptors+1, c.Mappings+1, c.SysVSets) < 0 {
		return nil
	}
	return c
}

// remedy says what to do about r. The probe reports what the machine lacks, if it can
// tell, and the folder that it worked in.
func remedy(r Result, lacks, folder string) string {
	switch {
	case r.Verdict == Works:
		return ""
	case r.Verdict == Broken && r.Kind == port.Unnamed && r.Step == "wake" && folder != "":
		return "it failed on a file in " + folder + ", and may work on another file system, such as /dev/shm: set TMPDIR to try that, " +
			"and keep sets there; or avoid this back end with `prefer: [sysv]` for this system in platforms.yaml"
	case r.Verdict.Conclusive() && r.Emulated:
		return "this may be the emulator's doing; confirm it on a real machine with `semaconf kit`"
	case r.Verdict == Unsupported:
		return "use another kind here, or lift the jail or system call filter if one is the cause"
	case r.Verdict == Broken:
		return "use another kind here"
	case r.Errno == "ETIMEDOUT":
		return "give it longer with --timeout; a system call filter that kills only one thread also looks like this"
	case r.Verdict == Skipped && strings.HasPrefix(r.Runner, "wine"):
		return "wine 8 lacks bcryptprimitives.dll, which Go programs need; use a newer one, or see docs/platforms.md in semaconf's source"
	case r.Verdict == Skipped && r.Runner != Native:
		return "check that the runner starts a " + r.Target + " program and passes its output on, or use `semaconf kit`"
	case r.Verdict == Skipped && (r.Errno == "EACCES" || r.Errno == "EPERM"):
		return "programs may not run from that folder (is it mounted noexec?); set SEMACONF_CACHE to one where they may"
	case r.Verdict == Skipped:
		return "check that this machine runs " + r.Target + " programs, or name a runner with --exec"
	case lacks == "shm":
		return "mount a writable tmpfs with free space on /dev/shm, and probe again"
	case lacks == "room":
		return "raise the limit or free what is in use (`semaconf doctor` shows both), and probe again"
	case r.Errno == "EACCES" || r.Errno == "EPERM":
		return "probe again outside the sandbox, or as a user with the right"
	}
	return "this is the machine's state, not the port's; mend it and probe again"
}
