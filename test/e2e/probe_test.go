//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// The probe cannot clear up after a call that fails, so the test does.
func TestRemovalIsProbedByItsEffect(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.with(testenv.Preload(t, `int sem_unlink(const char *name) { return 0; }`)).probe().want(t, "named/libc", "broken remove")
		left, _ := filepath.Glob("/dev/shm/*")
		for _, file := range left {
			testenv.Must(t, os.Remove(file))
		}
	})
}

func TestNoVerdictLineNoVerdict(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ runner, verdict, says string }{
		"silence":        {"exit 0", "skipped start", "did not start"},
		"a loader error": {"echo 'libc.so.7: not found' >&2; exit 127", "skipped start", "libc.so.7"},
		"a lone verdict": {`echo 'semaconf-probe verdict "works"'`, "skipped start", "did not start"},
		"half a report":  {`"$@" | head -n 4`, "blocked create-again", "no verdict"},
		"another port":   {`"$@" | sed s/linux/plan9/`, "skipped start", "plan9"},
		"a flood":        {"exec yes", "blocked start EFBIG", "KiB"},
		"a hang":         {"sleep 1000 & sleep 1000", "blocked start ETIMEDOUT", "--timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				timeout := "1m"
				if name == "a hang" {
					timeout = "200ms"
				}
				p.probe("--write", "--timeout", timeout, "--exec", script(t, c.runner)).want(t, "", c.verdict, c.says)
				p.wantFiles(map[string]string{"doc.go": "package sema\n"})
			})
		})
	}
}

func TestNoBackendWorks(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p = p.with("CC=false")
		runner := script(t, `"$@" | sed 's/verdict "works"/verdict "broken"/'`)
		testenv.Contains(t, p.semaconf(1, "probe --exec "+runner).Stderr, "no back end works on "+host)
		testenv.Contains(t, p.semaconf(0, "probe --target darwin/arm64,plan9/386").Stdout, "Skipped 1 port that nothing here can run")
	})
}

func TestCostsMatchProc(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		const n = 1000
		sizeofSemT := p.Run(testenv.CompileC(t, "#include <semaphore.h>\n#include <stdio.h>\nint main(void) { printf(\"%zu\", sizeof(sem_t)); }"))
		for name, r := range p.probe() {
			// The set's own file takes one descriptor and one mapping.
			want := fmt.Sprintln(1+n*r.Costs.Descriptors, 1+n*r.Costs.Mappings, r.Costs.SysVSets)
			if got := p.Run(semtool(t, r.Kind+" "+r.Via), "costs", filepath.Join(p.root, "set"), fmt.Sprint(n)); got != want {
				t.Errorf("%s: /proc shows %q descriptors, mappings and sets; the probe's costs give %q", name, got, want)
			}
			if r.Via == "libc" && r.Kind != "sysv" && fmt.Sprint(r.Costs.Bytes) != sizeofSemT {
				t.Errorf("%s: %d bytes, but C says %s", name, r.Costs.Bytes, sizeofSemT)
			}
		}
	})
}

func TestProbeStrict(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "probe --strict")
		p.semaconf(0, "probe --strict --target host,js/wasm")
		p.semaconf(0, "probe --target host,aix/ppc64")
		o := p.semaconf(1, "probe --strict --target host,aix/ppc64")
		testenv.Contains(t, o.Stderr, "no conclusive answer", "aix/ppc64")
		testenv.WantNarrow(t, o.Stdout)

		// The other back ends work, but not the one that is planned.
		p.write("platforms.yaml", "platforms:\n  linux:\n    prefer: [sysv]\n")
		testenv.SetSysVLimits(t, "0 0 0 0")
		testenv.WantNarrow(t, p.semaconf(1, "probe --strict").Stdout)
	})
}

func TestPermitsAreProbed(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.semaconf(0, "generate --target host")
		p.semaconf(0, "generate --target host --permits")
		testenv.Contains(t, p.outdated(), "[{true}]")
		p.semaconf(0, "probe --write")
		testenv.Contains(t, p.outdated(), "[{false}]")

		// Under this filter every record lock succeeds, and keeps no one out.
		// Each probe gets its own folder, or it would take the others' for abandoned.
		hollow := testenv.Write(t, filepath.Join(t.TempDir(), "hollow"), fmt.Sprintf("#!/bin/sh\nTMPDIR=$(mktemp -d -p %q) exec %q \"$@\"\n",
			t.TempDir(), testenv.Seccomp(t, "SECCOMP_RET_ERRNO", "fcntl")))
		testenv.Must(t, os.Chmod(hollow, 0o700))
		p.probe("--exec", hollow).want(t, "", "broken permit")
		p.semaconf(0, "kit --target host -o ../kit")
		testenv.Contains(t, p.Want(1, hollow, "../kit").Stderr, "broken (stopped at permit)")
		newProject(t).probe("--exec", hollow).want(t, "", "works")
	})
}

func TestRunnerVouchesForASystemNewToGo(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  haiku:\n    arch: [amd64]\n    prefer: [named]\n")
	testenv.Contains(t, p.semaconf(2, "probe --target haiku/amd64").Stderr, "--exec", "go_haiku_amd64_exec")

	runner, _ := exec.LookPath(namedScript(t, "go_haiku_amd64_exec", `exec "$@"`))
	p = p.with("PATH="+filepath.Dir(runner)+":"+os.Getenv("PATH"), "CC=gcc")
	results := p.probe("--target", "haiku/amd64")
	if r := results["named/libc"]; !strings.Contains(r.Detail, "unsupported GOOS") { // That is this Go's own answer.
		t.Errorf("got %+v", results)
	}
}
