package probe

import (
	"context"
)

// An Interop says whether the direct route to glibc's semaphores agrees with a
// port's C library. It is about no back end, and is never recorded.
type Interop struct {
	Result
	Glibc string // the version, or "" if the library is another or the check did not start
}

// SuperviseInterop runs the program that checks the direct route, and returns its verdict.
func (j Job) SuperviseInterop(ctx context.Context) Interop {
	rep, ran := j.runAndClean(ctx)
	r := Interop{Result: j.judge(rep, ran), Glibc: PlainName(rep["glibc"])}
	if rep["port"] == j.Target && Verdict(rep["verdict"]) == Works { // It reports no costs, which judge asks of a back end.
		r.Verdict, r.Step, r.Errno, r.Detail = Works, "", "", ""
	}
	switch r.Verdict {
	case Works:
		r.Remedy = ""
	case Broken, Unsupported:
		r.Remedy = "generate with --interop=libc, which goes through the C library"
	case Blocked:
		r.Remedy = "remove the cause, or allow more time, and run `semaconf probe --interop`"
	case Skipped:
		r.Remedy = "check that programs from the port's C compiler can run here, or name a runner with --exec"
	}
	return r
}

// Describe returns the lines for r, in the manner of a configure script.
func (r Interop) Describe(paint func(string) string) string {
	library := "the C library"
	if r.Glibc != "" {
		library = "glibc " + r.Glibc
	}
	return r.describe("interop with "+library, paint)
}
