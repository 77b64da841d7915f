//go:build unix || windows

package operator

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/pool"
)

// A PoolDescription is the part of a description that only a pool has.
// It is exported only so that package json can reach through it.
type PoolDescription struct {
	Size    int      `json:"size"`
	Waiting int      `json:"waiting"`
	Holders []holder `json:"holders"`
}

// A holder is a permit that is held. PID is 0 if the process cannot be seen from here.
type holder struct {
	Index   int    `json:"index"`
	PID     int    `json:"pid,omitempty"`
	Command string `json:"command,omitempty"`
}

func describePool(f *file.File, d *description) error {
	d.Type = "pool"
	holders, pids := []holder{}, permitPIDs(f.Info)
	status, err := pool.Inspect(f, func(start, end, pid int) {
		for index := start; index < end; index++ {
			holders = append(holders, holder{Index: index, PID: max(pid, pids[index], 0)})
		}
	})
	if errors.Is(err, io.EOF) {
		d.State, d.Why = "unknown", pool.Noun.Damaged("the file is truncated").Error()
		return nil
	} else if err != nil {
		return base.WithoutPath(err)
	}
	d.State, d.Why = "live", "it has not been removed"
	if dead, _ := isFlaggedDead(f); dead { // The header has just been read.
		d.State, d.Why = "dead", "it was flagged as removed, but its file was not deleted"
	}
	slices.SortFunc(holders, func(a, b holder) int { return a.Index - b.Index })
	commands := map[int]string{0: ""}
	for i, h := range holders {
		if _, known := commands[h.PID]; !known {
			commands[h.PID] = commandOf(h.PID)
		}
		holders[i].Command = commands[h.PID]
	}
	d.PoolDescription = &PoolDescription{Size: status.Size, Waiting: status.Waiting, Holders: holders}
	return nil
}

// commandOf returns the name of a process's program, or "" if the system does not show it.
func commandOf(pid int) string {
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil && runtime.GOOS != "linux" {
		name, _ = exec.Command("ps", "-o", "comm=", "-p", strconv.Itoa(pid)).Output()
	}
	return strings.TrimSpace(string(name))
}

// permitPIDs finds the holder of each permit through Linux's /proc. A lock that
// belongs to an open file has no process ID of its own.
func permitPIDs(poolFile fs.FileInfo) map[int]int {
	pids, isLimit := map[int]int{}, map[int]bool{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fdinfo/*")
	for _, descriptor := range descriptors {
		pid, _ := strconv.Atoi(strings.Split(descriptor, "/")[2])
		locked := permitsIn(descriptor)
		if len(locked) == 0 { // Following a link to some other file could hang, say on a network file system.
			continue
		}
		if info, _ := os.Stat(strings.Replace(descriptor, "/fdinfo/", "/fd/", 1)); !os.SameFile(info, poolFile) {
			continue
		}
		isLimit[pid] = commandOf(pid) == "limit"
		for _, index := range locked {
			// A command shares its descriptor with its children, among which it most likely has the lowest ID.
			// It may also share it with limit, whose name would say nothing about the job.
			if other := pids[index]; other == 0 || isLimit[other] && !isLimit[pid] || isLimit[other] == isLimit[pid] && pid < other {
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
		for at := max(first, pool.PermitBytes); at <= min(last, pool.PermitBytes+base.MaxLen); at++ {
			indexes = append(indexes, at-pool.PermitBytes)
		}
	}
	return indexes
}
