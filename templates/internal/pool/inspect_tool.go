package pool

import (
	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
)

// Inspect is Status for a file that need not be writable. It also calls held for
// each range of permits that one process holds, with that process's ID if the system tells.
func Inspect(f *file.File, held func(start, end, pid int)) (Status, error) {
	copied := &file.File{FD: f.FD, Mem: make([]byte, file.HeaderSize+memorySize)}
	if _, err := f.FD.ReadAt(copied.Mem, 0); err != nil {
		return Status{}, err
	}
	s := newState(copied, nil)
	for todo := []span{{0, base.MaxLen}}; len(todo) > 0; {
		if part, pid, locked := s.survey(&todo); locked {
			held(part.start, part.end, pid)
		}
	}
	return Status{Size: load(&s.mem.size, base.MaxLen), Waiting: s.countWaiting()}, nil
}
