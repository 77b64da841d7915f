//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// holderLines returns the text's table of holders, with single spaces.
func (l limiter) holderLines() string {
	_, table, _ := strings.Cut(l.Run("semaconf", "inspect", l.pool), "\n\n")
	var lines []string
	for line := range strings.Lines(table) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func TestInspectFindsEveryHolder(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		creator := l.hold("-n 6 -w 3")
		creator.says("0 of 0,1,2")
		linked, mounted, renamed := l, l, l
		linked.pool, mounted.pool, renamed.pool = l.pool+".link", testenv.Write(t, l.pool+".mount", ""), l.pool+".new"
		testenv.Must(t, errors.Join(os.Link(l.pool, linked.pool), syscall.Mount(l.pool, mounted.pool, "", syscall.MS_BIND, "")))
		byLink := linked.hold("")
		byLink.says("3 of 3")
		byMount := mounted.hold("")
		byMount.says("4 of 4")
		testenv.Must(t, errors.Join(os.Remove(linked.pool), syscall.Unmount(mounted.pool, syscall.MNT_DETACH), os.Rename(l.pool, renamed.pool)))

		pids := []any{creator.Process.Pid, byLink.Process.Pid, byMount.Process.Pid}
		want := fmt.Sprintf("{pool live 6 0 [{0 %[1]d} {1 %[1]d} {2 %[1]d} {3 %[2]d} {4 %[3]d}]}", pids...)
		if got := fmt.Sprint(renamed.inspect()); got != want {
			t.Errorf("the JSON has %s, want %s", got, want)
		}
		want = fmt.Sprintf("PID HELD INDEXES\n%d 3 0-2\n%d 1 3\n%d 1 4", pids...)
		if got := renamed.holderLines(); got != want {
			t.Errorf("the text has\n%s\nwant\n%s", got, want)
		}
	})
}

func TestInspectGivesAHolderOneLine(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		holder := startJob(t, l.Command(sharedProgram(t, "./test/e2e/testdata/poolholder"), l.pool, "12000"))
		holder.says("holding")
		want := fmt.Sprintf("PID HELD INDEXES\n%d 6000 0,2,4,6,8,10,12,14 and 5992 more, which --json shows", holder.Process.Pid)
		if got := l.holderLines(); got != want {
			t.Errorf("the text has\n%.200s\nwant\n%s", got, want)
		}
	})
}

func TestInspectNeedsOnlyReadAccess(t *testing.T) {
	testenv.NeedRoot(t)
	limiting(t, func(t *testing.T, l limiter) {
		l.pool = "/dev/shm/pool"
		kit := filepath.Join(filepath.Dir(l.pool), "kit")
		l.semaconf(0, "kit --target host -o "+kit)
		defer func() { testenv.Must(t, errors.Join(os.Remove(kit), os.Remove(l.pool))) }()
		l.hold("-n 2 -w 2 -mode 644").says("0 of 0,1")
		l.hold("")
		l.awaitWaiters(1)

		cmd := l.Command(kit, "inspect", "--json", l.pool)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		// The system does not show one user which of another's processes holds a lock.
		if got, want := fmt.Sprint(decodePool(t, string(out))), "{pool live 2 1 [{0 0} {1 0}]}"; got != want {
			t.Errorf("another user sees %s, want %s", got, want)
		}
	})
}
