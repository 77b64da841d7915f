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
	s := newPoolHandle(d.Path)
	if err := s.use.load(); err != nil {
		d.State, d.Why = "unknown", err.Error()
		return d
	}
	_ = s.attach() // It cannot fail.
	defer s.detach()
	d.State, d.Why = "live", "it has not been removed"
	if s.file.state() != nil {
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
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fdinfo/*")
	for _, descriptor := range descriptors {
		pid, _ := strconv.Atoi(strings.Split(descriptor, "/")[2])
		locked := permitsIn(descriptor)
		if len(locked) == 0 { // Following a link to some other file could hang, say on a network file system.
			continue
		}
		if info, _ := os.Stat(strings.Replace(descriptor, "/fdinfo/", "/fd/", 1)); !os.SameFile(info, pool) {
			continue
		}
		for _, index := range locked {
			// A command's children share its descriptor, and it most likely has the lowest ID.
			if pids[index] == 0 || pid < pids[index] {
				pids[index] = pid
			}
		}
	}
	return pids
}

// permitsIn returns the permits that a descriptor holds, if it is a pool's.
func permitsIn(fdinfo string) (indexes []int) {
	details, _ := os.ReadFile(fdinfo)
	for line := range strings.Lines(string(details)) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "lock:" {
			continue
		}
		// A lock's line ends with its first and last bytes.
		first, _ := strconv.Atoi(words[len(words)-2])
		last, _ := strconv.Atoi(words[len(words)-1])
		for at := max(first, poolPermitBytes); at <= min(last, poolPermitBytes+MaxLen); at++ {
			indexes = append(indexes, at-poolPermitBytes)
		}
	}
	return indexes
}
