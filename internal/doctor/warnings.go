package doctor

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// warnings are about what can go wrong although the set fits.
func (m machine) warnings(kind string, n int) []string {
	warnings := []string{}
	if m.port.OS == "netbsd" && kind == port.Unnamed {
		warnings = append(warnings, "These figures are for the futex. With `via: libc`, each semaphore also holds a descriptor in its creator.")
	}
	if !m.port.HasTag("linux") {
		return warnings
	}
	if m.removesIPC() {
		warning := "systemd's RemoveIPC is on: when an ordinary user logs out, it deletes their System V semaphores and their files in /dev/shm. " +
			"Run as a system user, or set RemoveIPC=no in /etc/systemd/logind.conf and restart systemd-logind."
		if m.uid < 1000 {
			warning += " It spares the user that this ran as."
		}
		warnings = append(warnings, warning)
	}
	if kind == port.Named && n > 256 {
		warnings = append(warnings, "A program linked with musl can open only 256 named semaphores.")
	}
	return warnings
}

// removesIPC reads logind's settings in the order that logind.conf(5) gives.
func (m machine) removesIPC() bool {
	var main string
	dropIns := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "run", "etc"} { // Later folders override earlier ones.
		conf := filepath.Join(m.root, dir, "systemd", "logind.conf")
		if _, err := os.Stat(conf); err == nil {
			main = conf
		}
		files, _ := filepath.Glob(filepath.Join(conf+".d", "*.conf"))
		for _, file := range files {
			dropIns[filepath.Base(file)] = file
		}
	}
	files := []string{main}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	_, err := os.Stat(filepath.Join(m.root, "run/systemd/system"))
	on := err == nil // RemoveIPC is on by default wherever systemd runs.
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "RemoveIPC" {
				on = slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(strings.TrimSpace(value)))
			}
		}
	}
	return on
}
