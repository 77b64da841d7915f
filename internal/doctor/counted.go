package doctor

import (
	"fmt"
	"strings"
)

// A counted is a limit on something of which a set uses a fixed amount,
// and each of its semaphores uses some more.
type counted struct {
	name        string
	value, used int64
	fixed, each int64
	command     string // with %d for the value needed
}

func (c counted) limits(n int64) []Limit {
	return []Limit{{c.name, c.value, c.used, c.used + c.fixed + n*c.each}}
}

func (c counted) remedy(n int64) []string {
	return []string{fmt.Sprintf(c.command, c.limits(n)[0].Needed)}
}

// readMappings counts doctor's own mappings, as an estimate of the user's program's.
func (m machine) readMappings() (resource, error) {
	content, err := m.readFile("proc/sys/vm/max_map_count")
	limit, err := numbers(1, content, err)
	if err != nil {
		return nil, err
	}
	maps, err := m.readFile("proc/self/maps")
	return counted{"mappings in a process", limit[0], int64(strings.Count(maps, "\n")), 1, 1, "sysctl -w vm.max_map_count=%d  # at least"}, err
}

var namedLimitSetting = map[string]string{"darwin": "kern.posix.sem.max", "netbsd": "kern.posix.semmax"}

// readNamedLimit assumes that no named semaphore is in use, as these systems cannot list them.
func (m machine) readNamedLimit(setting string) (resource, error) {
	limit, err := m.sysctl(setting)
	return counted{setting, limit, 0, 0, 1, "sysctl -w " + setting + "=%d  # and more for any in use"}, err
}
