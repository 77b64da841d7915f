package doctor

import (
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestTextFits80Columns(t *testing.T) {
	for _, goos := range []string{"linux", "darwin", "openbsd", "freebsd", "illumos", "aix"} {
		resources := []resource{
			sysv{port: port.Port{OS: goos}, msl: 1, mns: 1024000000, mni: 1, usedSets: 32000},
			space{dir: "/var/lib/a-long-name-for-a-service/run/semaphores", block: 4096, bytes: 1 << 42, inMemory: true},
			refusal("ENOSYS"),
		}
		r := Report{Target: goos + "/mips64le", Need: maxLen, Outlook: outlook(port.Unnamed, resources, maxLen)}
		for _, res := range resources {
			r.Commands = append(r.Commands, res.remedy(maxLen)...)
		}
		for line := range strings.Lines(r.Text()) {
			if len(line) > 81 {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}

func TestFoldedCommandMeansTheSame(t *testing.T) {
	command := `printf '%s|' "` + strings.Repeat("a  b ", 12) + `" 'c  # d' ` + strings.Repeat("word ", 20) + "end  # why"
	sh := testenv.Shell{T: t}
	if got, want := sh.Run(testenv.Need(t, "sh"), "-c", commandText(command)), sh.Run("sh", "-c", command); got != want {
		t.Errorf("%s\nprints %q, want %q", commandText(command), got, want)
	}
}
