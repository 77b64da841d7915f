//go:build linux && wide

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideDoctorAgreesWithCreate(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p, tool := newProject(t), semtool(t, "sysv syscall")
		ipcmk, ipcrm := testenv.Need(t, "ipcmk"), testenv.Need(t, "ipcrm")
		testenv.Must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")))
		answers := map[bool]int{}
		rapid.Check(t, func(r *rapid.T) {
			defer p.Run(ipcrm, "--all=sem")
			testenv.SetSysVLimits(t, "100 1000 100 100")
			for _, size := range rapid.SliceOfN(rapid.IntRange(1, 20), 0, 3).Draw(r, "in use") {
				p.Run(ipcmk, "--semaphore", strconv.Itoa(size))
			}
			testenv.SetSysVLimits(t, fmt.Sprint(70-rapid.IntRange(0, 70).Draw(r, "less SEMMSL"), 150-rapid.IntRange(0, 150).Draw(r, "less SEMMNS"), 100, 12-rapid.IntRange(0, 12).Draw(r, "less SEMMNI")))

			// The edge is where they would part, so try there as well as anywhere.
			headroom := p.doctor("--kind sysv").Headroom
			n := rapid.OneOf(rapid.IntRange(1, 200), rapid.IntRange(max(headroom, 1), headroom+1)).Draw(r, "need")
			report := p.doctor(fmt.Sprint("--kind sysv --need ", n))
			if created := p.creates(tool, p.root, n); created != report.Fits {
				r.Fatalf("doctor says %+v, but Create's success is %t", report, created)
			}
			if answers[report.Fits]++; !report.Fits {
				testenv.SetSysVLimits(t, strings.Split(report.Commands[0], `"`)[1])
				if !p.creates(tool, p.root, n) {
					r.Fatalf("Create fails even after %s", report.Commands[0])
				}
			}
		})
		if answers[true] < 10 || answers[false] < 10 {
			t.Errorf("too few of one answer: %v", answers)
		}
	})
}
