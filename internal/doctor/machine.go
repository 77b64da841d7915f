package doctor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// A machine is what doctor reads from, so that tests can stand in for systems
// that cannot run beside them.
type machine struct {
	port port.Port
	root string // of the file system
	uid  int
	self []string
	run  func(name string, args ...string) (string, error)
}

// runTool looks in the usual places first, as a kit may have no PATH.
func runTool(name string, args ...string) (string, error) {
	for _, dir := range []string{"/sbin", "/usr/sbin", "/bin", "/usr/bin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			name = path
			break
		}
	}
	cmd := exec.Command(name, args...)
	cmd.Env = append(cmd.Environ(), "LC_ALL=C")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, strings.Join(args, " "), err)
	}
	return string(out), nil
}

func (m machine) readFile(name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(m.root, name))
	return string(data), err
}

// numbers reads n whole numbers from the start of what a read returned.
func numbers(n int, s string, err error) ([]int64, error) {
	if err != nil {
		return nil, err
	}
	values := make([]int64, n)
	for i, words := 0, strings.Fields(s); i < n; i++ {
		if i < len(words) {
			values[i], err = strconv.ParseInt(words[i], 10, 64)
		}
		if i >= len(words) || err != nil {
			return nil, fmt.Errorf("expected %d numbers, not %q", n, s)
		}
	}
	return values, nil
}

func (m machine) sysctl(name string) (int64, error) {
	out, err := m.run("sysctl", "-n", name)
	values, err := numbers(1, out, err)
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// resources reads all that a set of one kind draws on.
func (m machine) resources(kind, dir string) (all []resource, err error) {
	if len(m.port.Routes(kind)) == 0 {
		return nil, fmt.Errorf("%s has no %s semaphores; name another kind with --kind", m.port, kind)
	}
	add := func(r resource, readErr error) {
		all = append(all, r)
		if readErr != nil && err == nil {
			err = fmt.Errorf("cannot read this machine's limits for %s semaphores: %w", kind, readErr)
		}
	}
	linux := m.port.HasTag("linux")
	switch kind {
	case port.Win32: // Only memory limits Win32 semaphores.
		return nil, nil
	case port.SysV:
		if cause := m.trySemget(); cause != "" {
			return []resource{refusal(cause)}, nil
		}
		add(m.readSysV())
	case port.Unnamed:
		if dir == "" {
			dir = os.TempDir()
			if _, err := os.Stat("/dev/shm"); linux && err == nil {
				dir = "/dev/shm"
			}
		}
	case port.Named:
		if linux {
			add(readShm(m))
			add(m.readMappings())
		} else if name := namedLimitSetting[m.port.OS]; name != "" {
			add(m.readNamedLimit(name))
		}
	}
	if dir != "" {
		add(readSetFolder(m, dir, kind))
	}
	add(readDescriptors(m.descriptorsEach(kind)))
	return all, err
}

// descriptorsEach is how many descriptors a semaphore holds open. A futex holds none.
func (m machine) descriptorsEach(kind string) int64 {
	if kind == port.Named && (m.port.HasTag("darwin") || m.port.OS == "dragonfly" || m.port.OS == "netbsd") {
		return 1
	}
	return 0
}
