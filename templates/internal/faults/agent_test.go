//go:build linux && sema_faults

package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// An agent is a child process that carries out one command for each line of its
// input. It has its own mounts, and if asked its own System V IPC.
type agent struct {
	*sematest.Child
	t *testing.T
}

// An answer is the class of a command's error, and then its text or its result.
type answer struct{ class, text string }

const agentPatience = 300 * time.Millisecond

var agentRole = sematest.NewRole("agent", func(path string, _ int) error {
	wait.Patience = agentPatience
	var set *sema.Set
	opened := func(s *sema.Set, err error) (any, error) {
		if err != nil {
			return nil, err
		}
		set = s
		return inside(set).File.Token, nil
	}
	commands := map[string]func(arg string) (any, error){
		"open":   func(string) (any, error) { return opened(sema.Open(path)) },
		"create": func(string) (any, error) { return opened(sema.Create(path, sema.Config{Value: 1, Mode: 0o666})) },
		"either": func(string) (any, error) { return opened(sema.OpenOrCreate(path, sema.Config{Value: 1, Mode: 0o666})) },
		"remove": func(string) (any, error) { return nil, sema.Remove(path) },
		"close":  func(string) (any, error) { return nil, set.Close() },
		"try":    func(string) (any, error) { return set.At(0).TryWait() },
		"post":   func(string) (any, error) { return nil, set.At(0).Post() },
		"wait":   func(string) (any, error) { return nil, set.At(0).Wait(context.Background()) },
		"value":  func(string) (any, error) { return set.At(0).Value() },
		"path":   func(arg string) (any, error) { path = arg; return nil, nil },
		"chdir":  func(arg string) (any, error) { return nil, os.Chdir(arg) },
		"chroot": func(arg string) (any, error) { return nil, syscall.Chroot(arg) },
		"nobody": func(string) (any, error) { return nil, errors.Join(syscall.Setgid(nobody), syscall.Setuid(nobody)) },
		"tmpfs":  func(arg string) (any, error) { return nil, syscall.Mount("tmpfs", arg, "tmpfs", 0, "") },
		"cover": func(arg string) (any, error) {
			from, to, _ := strings.Cut(arg, " ")
			return nil, syscall.Mount(from, to, "", syscall.MS_BIND, "")
		},
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		name, arg, _ := strings.Cut(in.Text(), " ")
		if result, err := commands[name](arg); err != nil {
			fmt.Println(errorClass(err), err)
		} else {
			fmt.Println("ok", result)
		}
	}
	return nil
})

func errorClass(err error) string {
	for _, c := range []struct {
		name string
		err  error
	}{
		{"deadline", os.ErrDeadlineExceeded}, {"exists", fs.ErrExist}, {"absent", fs.ErrNotExist},
		{"removed", sema.ErrRemoved}, {"mismatch", sema.ErrMismatch}, {"permission", fs.ErrPermission},
	} {
		if errors.Is(err, c.err) {
			return c.name
		}
	}
	return "other"
}

func startAgent(t *testing.T, path string, namespaces uintptr) agent {
	return agent{t: t, Child: sematest.StartChild(t, agentRole, path, 0, func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | namespaces}
	})}
}

func (a agent) send(command string) { _, _ = fmt.Fprintln(a.Stdin, command) }

func (a agent) answer() answer {
	a.t.Helper()
	class, text, _ := strings.Cut(a.Line(), " ")
	return answer{class, text}
}

func (a agent) do(command string) answer {
	a.t.Helper()
	a.send(command)
	return a.answer()
}

// want runs a command that must end in the given class, and returns its text.
func (a agent) want(class, command string) string {
	a.t.Helper()
	got := a.do(command)
	if got.class != class {
		a.t.Fatalf("%s: got %v, want %s", command, got, class)
	}
	return got.text
}

// bootAt gives the agent a boot ID of its own, and a time of booting.
func (a agent) bootAt(booted time.Time) {
	dir := a.t.TempDir()
	for name, content := range map[string]string{
		"/proc/sys/kernel/random/boot_id": fmt.Sprintf("%08x-89ab-cdef-0123-456789abcdef\n", a.Cmd.Process.Pid),
		"/proc/stat":                      fmt.Sprintf("cpu 0\nbtime %d\n", booted.Unix()),
	} {
		cover := filepath.Join(dir, filepath.Base(name))
		sematest.Must(a.t, os.WriteFile(cover, []byte(content), 0o644))
		a.want("ok", "cover "+cover+" "+name)
	}
}

// startStranger returns an agent that shares the set's folder but none of the system's semaphores.
func startStranger(t *testing.T, path string) agent {
	a := startAgent(t, path, syscall.CLONE_NEWIPC)
	a.want("ok", "tmpfs /dev/shm")
	return a
}

// stop stops the process, and waits until all its threads have stopped.
func stop(t *testing.T, c *sematest.Child) {
	sematest.Must(t, c.Cmd.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(c.Cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	sematest.Must(t, err)
}

func (a agent) stop()   { stop(a.t, a.Child) }
func (a agent) resume() { resume(a.t, a.Child) }

func resume(t *testing.T, c *sematest.Child) { sematest.Must(t, c.Cmd.Process.Signal(syscall.SIGCONT)) }

// spinFor waits for a time that is too short to sleep for.
func spinFor(d time.Duration) {
	for until := time.Now().Add(d); time.Now().Before(until); {
		continue
	}
}
