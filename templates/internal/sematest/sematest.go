// Package sematest has the helpers that the tests of the other packages share.
// It does not import the API, so any of those tests may import it. Programs never do.
package sematest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/harness"
)

const (
	// RoleEnv is the variable that tells a child its role.
	RoleEnv = "SEMA_TEST_ROLE"

	// Brief is how long a call that should block gets to return by mistake.
	Brief = 20 * time.Millisecond

	// Ample is how long a call that should return gets to do so.
	Ample = 60 * time.Second
)

// A Role runs in a child, on the file at path. The meaning of n is its own.
type Role func(path string, n int) error

var roles = map[string]Role{}

// NewRole registers a role, and returns its name for StartChild.
func NewRole(name string, role Role) string {
	roles[name] = role
	return name
}

// RunRole runs the role and exits, if this process is a child. A package whose tests
// have roles calls it from an init function or from TestMain.
func RunRole() {
	role := roles[os.Getenv(RoleEnv)]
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

// A Child is the test binary, running again in a role.
type Child struct {
	t      *testing.T
	Cmd    *exec.Cmd
	Stdin  io.WriteCloser
	Stdout *bufio.Scanner
	Stderr bytes.Buffer
}

// StartChild starts a child, which is killed when the test ends.
func StartChild(t *testing.T, role, path string, n int, setUp ...func(*exec.Cmd)) *Child {
	t.Helper()
	self, err := harness.SelfCommand()
	Must(t, err)
	c := &Child{t: t, Cmd: exec.Command(self[0], append(self[1:], path, strconv.Itoa(n))...)}
	c.Cmd.Env = append(os.Environ(), RoleEnv+"="+role)
	c.Cmd.Stderr = &c.Stderr
	for _, f := range setUp {
		f(c.Cmd)
	}
	c.Stdin, err = c.Cmd.StdinPipe()
	Must(t, err)
	stdout, err := c.Cmd.StdoutPipe()
	Must(t, err)
	c.Stdout = bufio.NewScanner(stdout)
	Must(t, c.Cmd.Start())
	t.Cleanup(c.Kill)
	return c
}

// Line returns the next line that the child prints.
func (c *Child) Line() string {
	c.t.Helper()
	killer := c.KillIfStuck()
	defer killer.Stop()
	if !c.Stdout.Scan() {
		c.t.Fatalf("child printed no line: %v: %s", c.Cmd.Wait(), &c.Stderr)
	}
	return c.Stdout.Text()
}

// Finish closes the child's input and waits for it to succeed.
func (c *Child) Finish() {
	c.t.Helper()
	killer := c.KillIfStuck()
	defer killer.Stop()
	_ = c.Stdin.Close()
	if err := c.Cmd.Wait(); err != nil {
		c.t.Fatalf("child: %v: %s", err, &c.Stderr)
	}
}

// KillIfStuck kills the child unless the timer is stopped in time.
func (c *Child) KillIfStuck() *time.Timer {
	return time.AfterFunc(2*Ample, func() { _ = c.Cmd.Process.Kill() })
}

// Kill ends the child and waits for it.
func (c *Child) Kill() {
	_ = c.Cmd.Process.Kill() // The child may have finished already.
	_ = c.Cmd.Wait()
}

// AwaitParent blocks a child until its parent closes its input.
func AwaitParent() { _, _ = io.Copy(io.Discard, os.Stdin) }

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantErr fails the test unless err matches want.
func WantErr(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// TempDir is like t.TempDir, whose os.RemoveAll fails under wine 8.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sema-test-")
	Must(t, err)
	t.Cleanup(func() { Must(t, harness.RemoveFolder(dir)) })
	return dir
}

// Context returns a context that ends after Ample, or with the test.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Ample)
	t.Cleanup(cancel)
	return ctx
}

// Words is plain memory that the processes of a test share.
type Words [64]uint32

// NewWords makes the words that belong with the file at path.
func NewWords(t *testing.T, path string) *Words {
	t.Helper()
	Must(t, os.WriteFile(path+".words", make([]byte, unsafe.Sizeof(Words{})), 0o600))
	mem, unmap, err := harness.MapFile(path + ".words")
	Must(t, err)
	t.Cleanup(unmap)
	return (*Words)(unsafe.Pointer(&mem[0]))
}

// OpenWords gives a child the words that its parent has made.
func OpenWords(path string) (*Words, error) {
	mem, _, err := harness.MapFile(path + ".words")
	if err != nil {
		return nil, err
	}
	return (*Words)(unsafe.Pointer(&mem[0])), nil
}

// Eventually ends the test unless done reports true within Ample.
func Eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(Ample); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
