//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestKitRoundTrip(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p, kit := newProject(t), hostKit(t)
		o := p.Want(0, "env", "-i", "TMPDIR="+t.TempDir(), kit)
		testenv.Contains(t, o.Stderr, "checking sysv via syscall on "+host+"... works\n")
		decode(t, o.Stdout).want(t, "libc", "skipped build", "--cgo")

		p.write("said.json", p.Run(kit, "--emulated"))
		p.write("result.json", o.Stdout)
		if said := p.semaconf(0, "import said.json").Stderr; strings.Contains(said, "warning") {
			t.Errorf("of a default kit's result, import says: %s", said)
		}
		p.wantRow(host, "unnamed futex emulated")
		p.Run("sh", "-c", "semaconf import - < result.json")
		testenv.Contains(t, p.semaconf(0, "import said.json").Stdout, "outranks")
		p.wantRow(host, "unnamed futex probed")

		testenv.SetSysVLimits(t, "60 60 100 10")
		testenv.Contains(t, p.Want(1, kit, "doctor", "--need", "174", "--kind", "SysV", "--json").Stdout, `"fits": false`)
		testenv.Contains(t, p.Run(kit, "bench", "--procs=3", "--rounds=6", "--time=1ms", "--format=markdown"), "| sysv via syscall | ", "### group-commit (3 processes)")
		testenv.Contains(t, p.Want(2, kit, "docter").Stderr, "unknown command")
		testenv.Contains(t, p.Run(kit, "--help"), "KIT doctor")
	})
}

func TestImportNamesItsFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("silent.json", p.semaconf(0, "probe --json --target aix/ppc64").Stdout)
	o := p.semaconf(0, "import --replace silent.json")
	testenv.Contains(t, o.Stdout, "silent.json")
	testenv.Contains(t, o.Stderr, "warning", "not recorded")
	testenv.WantNarrow(t, p.onTerminal(0, "import", "silent.json"))
}

func TestRemedyNamesTheFolderWhereAFutexFails(t *testing.T) {
	t.Parallel()
	p, kit := newProject(t), hostKit(t)
	o := p.with("TMPDIR=/tmp").Try(testenv.LoseWakeUps(t), kit, "--format", "text")
	testenv.Contains(t, strings.Join(strings.Fields(o.Stdout), " "), "unnamed via futex on "+host+"... broken", "a file in /tmp", "prefer: [sysv]")
}

func TestNewSystemCanHaveSystemV(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const entry = "platforms:\n  haiku:\n    arch: [amd64]\n"
	p.write("platforms.yaml", entry+"    prefer: [sysv]\n")
	p.semaconf(0, quickly+" --target haiku")
	p.wantRow("haiku/amd64", "sysv libc assumed")
	testenv.Contains(t, p.read("sema_impl.go"), "csysv.Calls")
	testenv.Contains(t, p.semaconf(2, "kit --target haiku/amd64 -o kit").Stderr, "--cgo")

	// None of these names it for that system, so each keeps the plan that it had.
	for _, settings := range []string{"prefer: [sysv, named]\n" + entry, entry + "    never: [unnamed]\n"} {
		p.write("platforms.yaml", settings)
		p.semaconf(0, quickly+" --target haiku")
		p.wantRow("haiku/amd64", "named libc assumed")
	}
}
