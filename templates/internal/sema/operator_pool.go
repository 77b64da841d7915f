//go:build sema && sema_operator && sema_permits

package sema

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// describePool works on a copy of the pool's memory, so it needs only read access.
func describePool(f *semFile, d *Description) error {
	d.Type = "pool"
	copied := &semFile{fd: f.fd, mem: make([]byte, semHeaderSize+len(newPoolMemory(0)))}
	if _, err := f.fd.ReadAt(copied.mem, 0); errors.Is(err, io.EOF) {
		d.State, d.Why = "unknown", poolNoun.damaged("the file is truncated").Error()
		return nil
	} else if err != nil {
		return withoutPath(err)
	}
	d.State, d.Why = "live", "it has not been removed"
	if [4]byte(copied.mem[semRemovedOffset:]) != [4]byte{} {
		d.State, d.Why = "dead", "it was marked as removed, but its file was not deleted"
	}
	s := newPoolState(copied)
	d.PoolDescription = &PoolDescription{Size: poolLoad(&s.mem.size, MaxLen), Waiting: s.countWaiting(), Holders: []Holder{}}
	pids := permitPIDs(f.info)
	for todo := []poolRange{{0, MaxLen}}; len(todo) > 0; {
		part, pid, locked := s.survey(&todo)
		for index := part.start; locked && index < part.end; index++ {
			d.Holders = append(d.Holders, Holder{index, max(pid, pids[index], 0)})
		}
	}
	slices.SortFunc(d.Holders, func(a, b Holder) int { return a.Index - b.Index })
	return nil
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
