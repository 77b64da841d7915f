//go:build linux && sema_faults

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	semset "github.com/semaconf/semaconf/templates/internal/set"
)

// These tests are about who may decide that a set is dead, and who hears of it.

// noticeTime is how long a process may take to hear that its set has gone.
const noticeTime = 2 * time.Second

// withHolder runs body on a lock that the agent holds, in a folder on disk.
func withHolder(t *testing.T, body func(t *testing.T, holder agent, path string)) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		path := filepath.Join(dir, "set")
		holder := startAgent(t, path, 0)
		holder.want("ok", "create")
		holder.want("ok", "wait")
		body(t, holder, path)
		_ = sema.Remove(path) // The test may have removed the set itself.
	})
}

func needDisk(t *testing.T, dir string) {
	var stat syscall.Statfs_t
	if sematest.Must(t, syscall.Statfs(dir, &stat)); stat.Type == 0x01021994 {
		testenv.Lacks(t, "a TMPDIR that is not a tmpfs")
	}
}

// rescue returns a function that removes the set now at path, even after its file is deleted.
func rescue(t *testing.T, path string) (remove func()) {
	saved := testenv.Write(t, filepath.Join(t.TempDir(), "saved"), withoutTrailer(testenv.Read(t, path)))
	return func() { sematest.Must(t, sema.Remove(saved)) }
}

func TestHolderHearsOfASecondSet(t *testing.T) {
	for name, displace := range map[string]func(path string) error{
		"deleted":                os.Remove,
		"deleted under a waiter": os.Remove,
		"renamed":                func(path string) error { return os.Rename(path, path+".old") },
		"its folder renamed": func(path string) error {
			dir := filepath.Dir(path)
			return errors.Join(os.Rename(dir, dir+".old"), os.Mkdir(dir, 0o777))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withHolder(t, func(t *testing.T, holder agent, path string) {
				defer rescue(t, path)()
				defer func() { sematest.Must(t, os.RemoveAll(filepath.Dir(path)+".old")) }()
				if name != "deleted" { // There, no blocked call may be what finds out.
					waiter := startAgent(t, path, 0)
					waiter.want("ok", "open")
					waiter.send("wait")
					defer waiter.want("removed", "value") // This reads the answer to the wait.
				}
				sematest.Must(t, displace(path))
				startAgent(t, path, 0).want("ok", "either")
				time.Sleep(noticeTime)
				for _, call := range []string{"post", "try", "value", "wait"} {
					holder.want("removed", call)
				}
			})
		})
	}
}

func TestHarmlessChangesAreNoError(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		// The jail has another set at the same absolute path, and at the same relative one.
		jail := t.TempDir()
		sematest.Must(t, errors.Join(os.MkdirAll(jail+filepath.Dir(path), 0o777), os.MkdirAll(jail+"/dev/shm", 0o777)))
		for _, decoy := range []string{jail + path, jail + "/set"} {
			set, err := sema.Create(decoy, sema.Config{})
			sematest.Must(t, err)
			defer func() { sematest.Must(t, errors.Join(sema.Remove(decoy), set.Close())) }()
		}
		users := []agent{holder}
		for _, change := range []string{"chdir " + jail, "chroot " + jail, "nobody", "tmpfs /dev/shm", "tmpfs " + filepath.Dir(path)} {
			a := startAgent(t, "set", 0)
			a.want("ok", "chdir "+filepath.Dir(path))
			a.want("ok", "open")
			a.want("ok", change)
			users = append(users, a)
		}
		sematest.Must(t, os.Rename(path, path+".new-name"))
		testenv.Write(t, path, strings.Repeat("This is not a set.\n", 20))
		time.Sleep(noticeTime)
		for _, a := range users {
			a.want("ok", "post")
		}
		sematest.Must(t, sema.Remove(path+".new-name"))
	})
}

func TestContainerWithItsOwnBootIDShares(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		other := startAgent(t, path, 0)
		other.bootAt(time.Now().Add(time.Minute))
		if other.want("ok", "either"); other.want("ok", "try") != "false" {
			t.Error("the container got the lock while it was held")
		}
		holder.want("ok", "post")
		other.want("ok", "wait")
	})
}

func TestHiddenSemaphoresAreNotProofOfDeath(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		stranger := startStranger(t, path)
		if sema.Kind == "unnamed" { // It needs nothing but the file.
			stranger.want("ok", "either")
			return
		}
		before := testenv.Read(t, path)
		testenv.Contains(t, stranger.want("mismatch", "either")+stranger.want("mismatch", "remove"), "IPC namespace", "/dev/shm")
		if holder.want("ok", "post"); testenv.Read(t, path) != before {
			t.Error("the set's file was changed")
		}

		// With no user left, Open still changes nothing, and a restarted container can begin again.
		defer rescue(t, path)()
		holder.Kill()
		stranger.want("absent", "open")
		testenv.Contains(t, testenv.Read(t, path), before)
		stranger.want("ok", "either")
		stranger.want("ok", "remove")
	})
}

func TestNoShmDestroysNothing(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		holder.Kill() // The set is alive even with no user.
		blind := startAgent(t, path, 0)
		blind.want("ok", "tmpfs /dev")
		if got := blind.do("either"); (got.class == "ok") == (sema.Kind == "named") || got.class != "ok" && !strings.Contains(got.text, "/dev/shm") {
			t.Errorf("with no /dev/shm, OpenOrCreate gave %v", got)
		}
		next := startAgent(t, path, 0)
		if next.want("ok", "open"); next.want("ok", "try") != "false" {
			t.Error("the set was replaced")
		}
	})
}

func TestRestartWithTheClockBehind(t *testing.T) {
	withHolder(t, func(t *testing.T, holder agent, path string) {
		needDisk(t, filepath.Dir(path))
		holder.Kill()
		removeIPC(t)
		rebooted := startAgent(t, path, 0)
		rebooted.bootAt(time.Now().Add(-30 * time.Minute))
		// The others race with it, and none may take a racer for a user of the old set.
		racers := []agent{rebooted}
		for range 5 {
			racers = append(racers, startAgent(t, path, 0))
			racers[len(racers)-1].bootAt(time.Now().Add(-30 * time.Minute))
		}
		old := readToken(t, path)
		for _, a := range racers {
			a.send("either")
		}
		for _, a := range racers {
			if got := a.answer(); got.class != "deadline" && (got.class != "ok" || got.text == old || got.text != readToken(t, path)) {
				t.Errorf("got %v, want the one new set", got)
			}
		}
	})
}

// readToken returns the token of the set at path, or "" if there is no file.
func readToken(t *testing.T, path string) string {
	f, err := file.Read(semset.Noun, path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	sematest.Must(t, err)
	defer f.Release()
	return fmt.Sprint(f.Token)
}
