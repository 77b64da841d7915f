//go:build linux && (amd64 || arm64)

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sema "github.com/semaconf/semaconf/generated"
	"github.com/semaconf/semaconf/internal/testenv"
)

var storedCommits = []string{"6198255", "9ea4731", "3b91185"}

func stored(t *testing.T, name string) string {
	return testenv.Read(t, filepath.Join("testdata", "formats", name))
}

// storedInMemory copies a set or a pool to a tmpfs, where its boot ID does not count.
// It is for isolated tests, which are root, as the file's owner was.
func storedInMemory(t *testing.T, name string) string {
	path := filepath.Join("/dev/shm", filepath.Base(name))
	testenv.Must(t, os.WriteFile(path, []byte(stored(t, name)), 0o600))
	return path
}

func TestStoredSettings(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("platforms.yaml", stored(t, "6198255/platforms.yaml"))
	p.semaconf(0, quickly)
	p.wantRow("linux/amd64", "unnamed libc assumed")
	p.wantRow("darwin/arm64", "named libc assumed")
	p.wantRow("windows/amd64", "not listed")
	testenv.Contains(t, fmt.Sprint(p.files()), "#cgo LDFLAGS: -lrt")

	p.semaconf(0, quickly+" --target all")
	p.wantRow("linux/arm", "named libc assumed")
	p.wantRow("freebsd/riscv64", "unnamed futex assumed")
	p.wantRow("openbsd/amd64", "sysv libc assumed")
	testenv.Contains(t, p.row("linux/mips"), "none")
	var table struct {
		Platforms []struct {
			Kind, Reason, Source string
			Limits               map[string]int
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "table --format json --target netbsd/amd64").Stdout), &table))
	testenv.Contains(t, fmt.Sprint(table), "{sysv ", "expected to be broken", "Our hosts have an old kernel.", "Our operations manual.",
		"map[semmni:11 semmns:61 semmsl:62 semopm:101 semvmx:32000]")
}

func TestStoredLocks(t *testing.T) {
	t.Parallel()
	for _, commit := range storedCommits {
		t.Run(commit, func(t *testing.T) {
			t.Parallel()
			p, lock := newProject(t), stored(t, commit+"/semaconf.lock")
			p.write("platforms.yaml", stored(t, "6198255/platforms.yaml"))
			p.write("semaconf.lock", lock)
			p.wantRow("linux/amd64", "sysv libc probed")
			p.wantRow("linux/arm64", "unnamed futex emulated")
			p.wantRow("windows/amd64", "win32 kernel32 assumed")
			p.wantRow("windows/arm64", "not listed")

			// A new result makes semaconf write out all that it has read.
			p.write("../bsd.json", testenv.ResultFile("freebsd/amd64", "works", "native"))
			p.semaconf(0, "import ../bsd.json")
			testenv.Contains(t, p.read("semaconf.lock"), "\nfreebsd/amd64 ")
			wantLines(t, lock, p.read("semaconf.lock"), "package ", "flag ", "linux/")

			generate := quickly
			for line := range strings.Lines(lock) {
				if flag, ok := strings.CutPrefix(line, "flag "); ok {
					generate += " " + flag
				}
			}
			p.semaconf(0, generate)
			wantLines(t, lock, p.read("semaconf.lock"), "package ", "flag ", "linux/")
		})
	}
}

// Each kit ran on the machine that its commit's lock describes.
func TestStoredResults(t *testing.T) {
	t.Parallel()
	for _, commit := range storedCommits {
		t.Run(commit, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.write("../results.json", stored(t, commit+"/results.json"))
			p.semaconf(0, "import ../results.json")
			wantLines(t, stored(t, commit+"/semaconf.lock"), p.read("semaconf.lock"), "linux/amd64 ")
		})
	}
}

func TestStoredSetOpens(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := storedInMemory(t, "6198255/futex.set")
		set, err := sema.Open(path)
		testenv.Must(t, err)
		var counts []int
		for i := range set.Len() {
			count, err := set.At(i).Value()
			testenv.Must(t, err)
			counts = append(counts, count)
		}
		if want := []int{0, 2, 7}; !slices.Equal(counts, want) {
			t.Errorf("the counts are %v, want %v", counts, want)
		}
		testenv.Must(t, set.At(0).Post())
		if took, err := set.At(0).TryWait(); !took {
			t.Errorf("TryWait after Post took nothing (%v)", err)
		}
		testenv.Must(t, errors.Join(set.Close(), sema.Remove(path)))
	})
}

func TestStoredSetsAreInspectedAndRemoved(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		for name, want := range map[string]string{
			"futex.set": "unnamed live 0@128 2@256 7@384",
			"libc.set":  "unnamed live 0@128 2@256 7@384",
			"sysv.set":  "sysv dead 0x50e11814 0x50e11814 0x50e11814",
			"named.set": "named dead /R5FAIIPOF7IAW /DSUFY6LRZRG2Q /VECUNCZHPLYA3",
		} {
			path := storedInMemory(t, "6198255/"+name)
			d := p.inspect("semaconf", path)
			got := d.Kind + " " + d.State
			for _, s := range d.Semaphores {
				if s.Count != nil {
					got += fmt.Sprintf(" %d@%d", *s.Count, s.Offset)
				} else {
					got += " " + s.Key + s.Name
				}
			}
			if got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
			p.semaconf(0, "remove "+path)
		}
	})
}

func TestStoredPoolOpens(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		path := storedInMemory(t, "9ea4731/five.pool")
		pool, err := sema.OpenPool(path)
		testenv.Must(t, err)
		if got, err := pool.Status(); got != (sema.PoolStatus{Size: 5}) {
			t.Errorf("the status is %+v (%v), want 5 free permits", got, err)
		}
		permit, err := pool.TryAcquireN(5)
		testenv.Must(t, err)
		if _, err := pool.TryAcquire(); !errors.Is(err, sema.ErrBusy) {
			t.Errorf("asking for a sixth permit gives %v, want ErrBusy", err)
		}
		testenv.Must(t, errors.Join(permit.Release(), pool.Close(), sema.RemovePool(path)))
	})
}
