package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/dirlock"
)

// SharedEnv names a folder of programs that a package's tests build once,
// and that isolated tests inherit. Semaconf is in its subfolder bin.
const SharedEnv = "SEMACONF_TEST_SHARED"

// RunWithSemaconf runs the named package's tests with this checkout's semaconf on PATH.
func RunWithSemaconf(m *testing.M, name string) {
	if os.Getenv(SharedEnv) == "" {
		dir, err := makeSharedFolder(name)
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "bin", "semaconf"), "../../cmd/semaconf").CombinedOutput(); err != nil {
			panic(fmt.Sprint(err, string(out)))
		}
		for name, value := range map[string]string{
			SharedEnv: dir, "SEMACONF_CACHE": dir, "PATH": filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"), "GOPROXY": "off", "CC": "", "GOWORK": "",
		} {
			_ = os.Setenv(name, value)
		}
	}
	m.Run()
}

// makeSharedFolder takes the first free name rather than a random one. Go's build
// cache is keyed by folder, so the next run then has little to compile.
func makeSharedFolder(name string) (string, error) {
	for i := 0; ; i++ {
		dir := filepath.Join(os.TempDir(), fmt.Sprintf("semaconf-%s-%d", name, i))
		if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// BuildOnce returns the path of a program that all the tests share. The first to ask
// for it runs build, which is given that path, in a folder of the program's own.
func BuildOnce(t *testing.T, folder, name string, build func(path string)) string {
	t.Helper()
	dir := filepath.Join(os.Getenv(SharedEnv), folder)
	lock := filepath.Join(dir, "lock") // Semaconf itself locks a folder that it writes to.
	Must(t, os.MkdirAll(lock, 0o777))
	unlock, err := dirlock.Lock(t.Context(), lock)
	Must(t, err)
	defer unlock()
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		build(path)
	}
	return path
}
