//go:build sema && sema_operator && sema_permits

package sema

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A PoolDescription is the part of a Description that only a pool has.
type PoolDescription struct {
	Size    int      `json:"size"`
	Waiting int      `json:"waiting"`
	Holders []Holder `json:"holders"`
}

// A Holder is a permit that is held. PID is 0 if the process cannot be seen from here.
type Holder struct {
	Index int `json:"index"`
	PID   int `json:"pid,omitempty"`
}

// describePool does not go through OpenPool, which would make missing bells.
func describePool(d *Description) *Description {
	d.Type = "pool"
	s, err := usePool(d.Path)
	if err != nil {
		d.State, d.Why = "unknown", err.Error()
		return d
	}
	defer s.endUse()
	if d.State, d.Why = "live", "it has not been removed"; s.file.state() != nil {
		d.State, d.Why = "dead", "it was marked as removed, but its file was not deleted"
	}
	d.PoolDescription = &PoolDescription{Size: poolLoad(&s.mem.size, MaxLen), Waiting: s.countWaiting(), Holders: []Holder{}}
	pids := permitPIDs(s.file.info)
	s.eachLockedPermit(0, poolLoad(&s.mem.largest, MaxLen), func(index, pid int) {
		d.Holders = append(d.Holders, Holder{index, max(pid, pids[index], 0)})
	})
	return d
}

// permitPIDs finds the holder of each permit through Linux's /proc. A lock that
// belongs to an open file has no process ID of its own.
func permitPIDs(pool fs.FileInfo) map[int]int {
	pids := map[int]int{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, fd := range descriptors {
		// Following a link to some other file could hang, say on a network file system.
		if target, _ := os.Readlink(fd); filepath.Base(target) != pool.Name() {
			continue
		} else if info, _ := os.Stat(fd); !os.SameFile(info, pool) {
			continue
		}
		pid, _ := strconv.Atoi(strings.Split(fd, "/")[2])
		details, _ := os.ReadFile(strings.Replace(fd, "/fd/", "/fdinfo/", 1))
		for line := range strings.Lines(string(details)) {
			// A lock's line ends with its first and last bytes.
			if words := strings.Fields(line); len(words) > 2 && words[0] == "lock:" {
				first, _ := strconv.Atoi(words[len(words)-2])
				last, _ := strconv.Atoi(words[len(words)-1])
				for at := max(first, poolPermitBytes); at <= min(last, poolPermitBytes+MaxLen); at++ {
					pids[at-poolPermitBytes] = pid
				}
			}
		}
	}
	return pids
}
