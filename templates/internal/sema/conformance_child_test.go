//go:build sema

package sema

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
	"unsafe"
)

// The suite runs real processes: the test binary again, in one of these roles.

const (
	semRoleEnv = "SEMA_TEST_ROLE"

	// A call that should block gets semBrief to return by mistake,
	// and one that should return gets semAmple.
	semBrief = 20 * time.Millisecond
	semAmple = 60 * time.Second
)

// A semRole runs in a child, on the set at path. The meaning of n is its own.
type semRole func(path string, n int) error

var semRoles = map[string]semRole{}

// newSemRole registers a role, and returns its name for startSemChild.
func newSemRole(name string, role semRole) string {
	semRoles[name] = role
	return name
}

// newSemSetRole registers a role that starts with the set open, once the
// parent has heard so.
func newSemSetRole(name string, role func(set *Set, path string, n int) error) string {
	return newSemRole(name, func(path string, n int) error {
		set, err := Open(path)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return role(set, path, n)
	})
}

// This is not TestMain, as the package's own tests may have one.
func init() {
	role := semRoles[os.Getenv(semRoleEnv)]
	if role == nil {
		return
	}
	n, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = role(os.Args[1], n)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type semChild struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Scanner
	stderr bytes.Buffer
}

func startSemChild(t *testing.T, role, path string, n int, setUp ...func(*exec.Cmd)) *semChild {
	t.Helper()
	self, err := SelfCommand()
	semMust(t, err)
	c := &semChild{t: t, cmd: exec.Command(self[0], append(self[1:], path, strconv.Itoa(n))...)}
	c.cmd.Env = append(os.Environ(), semRoleEnv+"="+role)
	c.cmd.Stderr = &c.stderr
	for _, f := range setUp {
		f(c.cmd)
	}
	c.stdin, err = c.cmd.StdinPipe()
	semMust(t, err)
	stdout, err := c.cmd.StdoutPipe()
	semMust(t, err)
	c.stdout = bufio.NewScanner(stdout)
	semMust(t, c.cmd.Start())
	t.Cleanup(c.kill)
	return c
}

// line returns the next line that the child prints.
func (c *semChild) line() string {
	c.t.Helper()
	killer := c.killIfStuck()
	defer killer.Stop()
	if !c.stdout.Scan() {
		c.t.Fatalf("child printed no line: %v: %s", c.cmd.Wait(), &c.stderr)
	}
	return c.stdout.Text()
}

// finish closes the child's input and waits for it to succeed.
func (c *semChild) finish() {
	c.t.Helper()
	killer := c.killIfStuck()
	defer killer.Stop()
	_ = c.stdin.Close()
	if err := c.cmd.Wait(); err != nil {
		c.t.Fatalf("child: %v: %s", err, &c.stderr)
	}
}

// killIfStuck kills the child unless the timer is stopped in time.
func (c *semChild) killIfStuck() *time.Timer {
	return time.AfterFunc(2*semAmple, func() { _ = c.cmd.Process.Kill() })
}

func (c *semChild) kill() {
	_ = c.cmd.Process.Kill() // The child may have finished already.
	_ = c.cmd.Wait()
}

// awaitSemParent blocks a child until its parent closes its input.
func awaitSemParent() { _, _ = io.Copy(io.Discard, os.Stdin) }

func semMust(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func semWantErr(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// semTempDir is like t.TempDir, whose os.RemoveAll fails under wine 8.
func semTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sema-test-")
	semMust(t, err)
	t.Cleanup(func() { semMust(t, RemoveFolder(dir)) })
	return dir
}

// newSemTestSet makes a set that is removed when the test ends.
func newSemTestSet(t testing.TB, c Config) (*Set, string) {
	t.Helper()
	path := filepath.Join(semTempDir(t), "set")
	set, err := Create(path, c)
	semMust(t, err)
	t.Cleanup(func() {
		_ = Remove(path) // The test may have removed and closed the set itself.
		_ = set.Close()
	})
	return set, path
}

// semDrain takes every count, which works even where Value does not.
func semDrain(t *testing.T, s *Semaphore) int {
	t.Helper()
	for n := 0; ; n++ {
		taken, err := s.TryWait()
		semMust(t, err)
		if !taken {
			return n
		}
	}
}

func semContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), semAmple)
	t.Cleanup(cancel)
	return ctx
}

// startSemWaiters starts n calls to Wait and checks that they block.
func startSemWaiters(ctx context.Context, t *testing.T, s *Semaphore, n int) <-chan error {
	t.Helper()
	done := make(chan error, n)
	for i := 0; i < n; i++ {
		go func() { done <- s.Wait(ctx) }()
	}
	select {
	case err := <-done:
		t.Fatalf("Wait at zero returned %v", err)
	case <-time.After(semBrief):
	}
	return done
}

// semWords is plain memory that the processes of a test share.
type semWords [64]uint32

func newSemWords(t *testing.T, path string) *semWords {
	t.Helper()
	semMust(t, os.WriteFile(path+".words", make([]byte, unsafe.Sizeof(semWords{})), 0o600))
	mem, unmap, err := MapFile(path + ".words")
	semMust(t, err)
	t.Cleanup(unmap)
	return (*semWords)(unsafe.Pointer(&mem[0]))
}

func openSemWords(path string) (*semWords, error) {
	mem, _, err := MapFile(path + ".words")
	if err != nil {
		return nil, err
	}
	return (*semWords)(unsafe.Pointer(&mem[0])), nil
}

func semEventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(semAmple); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
