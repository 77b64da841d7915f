package doctor

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

// Linux is tested for real in test/e2e. These systems cannot run here, so their
// tools' output is made up, in the form that their manuals give.
func TestOtherSystems(t *testing.T) {
	const ipcs = "Semaphores:\nT       ID     KEY        MODE       OWNER    GROUP NSEMS\ns   65536  5432001 --rw------- postgres postgres    17\ns 65537 0 --rw------- root wheel 3\n"
	for goos, c := range map[string]struct {
		settings map[string]string
		headroom int
		command  string
	}{
		"openbsd": {map[string]string{"kern.seminfo.semmni": "10", "kern.seminfo.semmns": "60", "kern.seminfo.semmsl": "60"}, 39, "sysctl -w kern.seminfo.semmns=1037 &&"},
		"netbsd":  {map[string]string{"kern.ipc.semmni": "10", "kern.ipc.semmns": "60"}, 39, "sysctl -w kern.ipc.semmns=1037 &&"},
		"freebsd": {map[string]string{"kern.ipc.semmni": "50", "kern.ipc.semmns": "340", "kern.ipc.semmsl": "340"}, 319, "echo kern.ipc.semmns=1023 >> /boot/loader.conf"},
		"darwin":  {map[string]string{"kern.sysv.semmni": "2", "kern.sysv.semmns": "87381", "kern.sysv.semmsl": "87381"}, 0, "sysctl -w kern.sysv.semmni=3"},
		"illumos": {map[string]string{
			"project.max-sem-ids":   "process: 1: x\nproject.max-sem-ids usage 2 - - -\nproject.max-sem-ids privileged 3 - deny -\nproject.max-sem-ids system 16777216 max deny -\n",
			"process.max-sem-nsems": "process.max-sem-nsems privileged 512 - deny -\n",
		}, 511, `"project.max-sem-ids=(privileged,4,deny)"`},
	} {
		m := machine{port: port.Port{OS: goos, Arch: "amd64"}, run: func(tool string, args ...string) (string, error) {
			for _, arg := range args {
				if out, ok := c.settings[arg]; ok {
					return out, nil
				}
			}
			if tool == "ipcs" {
				return ipcs, nil
			}
			return "", errors.New("unknown setting")
		}}
		s, err := m.readSysV()
		testenv.Must(t, err)
		if got := outlook(port.SysV, []resource{s}, 1).Headroom; got != c.headroom {
			t.Errorf("%s: headroom %d, want %d", goos, got, c.headroom)
		}
		testenv.Contains(t, strings.Join(s.remedy(1000), "\n"), c.command)

		c.settings = nil
		if _, err := m.examine(Request{Kind: port.SysV}); err == nil {
			t.Errorf("%s: limits that could not be read gave an answer", goos)
		}
	}
}

func TestRemoveIPC(t *testing.T) {
	m := machine{port: port.Port{OS: "linux"}, root: t.TempDir()}
	for _, step := range []struct {
		file, content string
		want          bool
	}{
		{"etc/systemd/logind.conf", "[Login]\n#RemoveIPC=yes\n", false},
		{"run/systemd/system/x", "", true},
		{"etc/systemd/logind.conf", "[Login]\nRemoveIPC = No\n", false},
		{"usr/lib/systemd/logind.conf.d/50.conf", "RemoveIPC=on\n", true},
		{"etc/systemd/logind.conf.d/50.conf", "", false},
	} {
		testenv.Write(t, filepath.Join(m.root, step.file), step.content)
		if got := len(m.warnings(port.SysV, 1)) > 0; got != step.want {
			t.Errorf("after writing %s, the warning is %t", step.file, got)
		}
	}
}
