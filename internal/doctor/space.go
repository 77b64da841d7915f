package doctor

import (
	"fmt"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// space is the room in a folder's file system, and what a set takes of it.
type space struct {
	dir                  string
	problem              string // why nothing can be made there
	block                int64
	bytes, freeBytes     int64 // bytes is 0 if their number has no limit
	inodes, freeInodes   int64 // inodes is 0 if their number has no limit
	inMemory             bool
	fileEach, filesFixed int64 // files, each of a block
	slot                 int64 // bytes for each semaphore in the set's own file; -1 if that is elsewhere
}

// readShm reads the room for named semaphores on Linux. Each is a file in
// /dev/shm, and sem_open needs one more name while it makes one.
func readShm(m machine) (resource, error) {
	s, err := readSpace(m, "/dev/shm")
	s.fileEach, s.filesFixed, s.slot = 1, 1, -1
	return s, err
}

// readSetFolder reads the room for the set's file. Create also needs names for a lock and a draft.
func readSetFolder(m machine, dir, kind string) (resource, error) {
	s, err := readSpace(m, dir)
	s.filesFixed = 3
	if kind == port.Unnamed {
		s.slot = slotSize
	}
	return s, err
}

func (s space) needed(n int64) (bytes, inodes int64) {
	blocks := n * s.fileEach
	if s.slot >= 0 {
		blocks += ceilDiv(headerSize+n*s.slot, s.block)
	}
	return s.bytes - s.freeBytes + blocks*s.block, s.inodes - s.freeInodes + s.filesFixed + n*s.fileEach
}

func (s space) limits(n int64) (limits []Limit) {
	if s.problem != "" {
		return []Limit{{Name: fmt.Sprintf("a writable %s (it is %s)", s.dir, s.problem), Needed: 1}}
	}
	bytes, inodes := s.needed(n)
	if s.bytes > 0 {
		limits = append(limits, Limit{"bytes in " + s.dir, s.bytes, s.bytes - s.freeBytes, bytes})
	}
	if s.inodes > 0 {
		limits = append(limits, Limit{"files in " + s.dir, s.inodes, s.inodes - s.freeInodes, inodes})
	}
	return limits
}

func (s space) remedy(n int64) []string {
	dir := text.Shell(s.dir)
	switch {
	case s.problem == missing && s.dir == "/dev/shm":
		return []string{"mkdir -p /dev/shm && mount -t tmpfs -o mode=1777 tmpfs /dev/shm"}
	case s.problem == missing:
		return []string{"mkdir -p " + dir}
	case s.problem == readOnly:
		return []string{"mount -o remount,rw " + dir}
	case s.problem != "":
		return []string{"ls -ld " + dir + "  # and give this user the right to write there"}
	case !s.inMemory:
		return []string{"df " + dir + "  # and free some room there"}
	}
	options := "remount"
	if bytes, inodes := s.needed(n); bytes > s.bytes && s.bytes > 0 {
		options += fmt.Sprintf(",size=%d", bytes)
		if inodes > s.inodes && s.inodes > 0 {
			options += fmt.Sprintf(",nr_inodes=%d", inodes)
		}
	} else {
		options += fmt.Sprintf(",nr_inodes=%d", inodes)
	}
	return []string{fmt.Sprintf("mount -o %s %s  # for a container, see its --shm-size", options, dir)}
}

const (
	missing  = "missing"
	readOnly = "read-only"
)
