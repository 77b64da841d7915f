// Package testenv gives tests real kernels, compilers and emulators to work with.
package testenv

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Lacks skips the test for want of a program or a privilege.
// In CI, which must have them all, it fails the test instead.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Need returns the path of a program that the test cannot do without.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacks(t, program+" on PATH")
	}
	return path
}

// NeedRoot is for tests that act as a second user.
func NeedRoot(t testing.TB) {
	t.Helper()
	if users, _ := os.ReadFile("/proc/self/uid_map"); os.Geteuid() != 0 || strings.HasSuffix(strings.TrimSpace(string(users)), " 1") {
		Lacks(t, "root, to act as a second user")
	}
}

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write saves a file, making its folder, and returns its path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	Must(t, os.WriteFile(path, []byte(content), 0o777))
	return path
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

// A Shell runs commands in a folder, with extra environment.
type Shell struct {
	T   testing.TB
	Dir string
	Env []string
}

// With returns a Shell with more environment.
func (s Shell) With(env ...string) Shell {
	s.Env = append(s.Env[:len(s.Env):len(s.Env)], env...)
	return s
}

// Command returns a command to run in the Shell.
func (s Shell) Command(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = s.Dir
	cmd.Env = append(cmd.Environ(), s.Env...)
	return cmd
}

// An Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Try runs a command, which may fail.
func (s Shell) Try(words ...string) Outcome {
	s.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(words...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.T.Fatalf("%s: %v", strings.Join(words, " "), err)
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Want runs a command that must exit with the given status.
func (s Shell) Want(status int, words ...string) Outcome {
	s.T.Helper()
	o := s.Try(words...)
	if o.Status != status {
		s.T.Fatalf("%s %s: exit status %d, want %d\n%s%s", strings.Join(s.Env, " "), strings.Join(words, " "), o.Status, status, o.Stdout, o.Stderr)
	}
	return o
}

// Run runs a command that must succeed, and returns its standard output.
func (s Shell) Run(words ...string) string {
	s.T.Helper()
	return s.Want(0, words...).Stdout
}

// Contains fails the test unless got has every one of wants.
func Contains(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in:\n%s", want, got)
		}
	}
}

// CompileC builds C source with gcc, and returns the output's path.
func CompileC(t testing.TB, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	out := filepath.Join(dir, "out")
	Shell{T: t}.Run(append([]string{Need(t, "gcc"), "-O2", "-o", out, Write(t, filepath.Join(dir, "in.c"), source)}, flags...)...)
	return out
}

// Preload builds C source into a library, and returns the variable that puts it
// before the C library.
func Preload(t testing.TB, source string) string {
	t.Helper()
	return "LD_PRELOAD=" + CompileC(t, "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <errno.h>\n#include <semaphore.h>\n"+source, "-shared", "-fPIC", "-ldl")
}

// These are C sources for Preload.
const (
	// MacSemInit fails as macOS's does.
	MacSemInit = `int sem_init(sem_t *s, int shared, unsigned n) { errno = ENOSYS; return -1; }`

	// PrivateSemInit succeeds, and shares nothing.
	PrivateSemInit = `int sem_init(sem_t *s, int shared, unsigned n) {
	return ((int (*)(sem_t *, int, unsigned))dlsym(RTLD_NEXT, "sem_init"))(s, 0, n);
}`
)
