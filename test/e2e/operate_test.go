//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

type description struct {
	Kind, State, Why, Mode string
	Semaphores             []struct {
		Count, Waiters *int
		Name, Key      string
		Offset         int
	}
}

func (p project) inspect(program, path string) (d description) {
	p.T.Helper()
	testenv.Must(p.T, json.Unmarshal([]byte(p.Run(program, "inspect", path, "--json")), &d))
	return d
}

// A plain kit has no cgo, so it meets the libc back ends' sets as a stranger.
func TestInspectAndRemoveAnyBackendsSet(t *testing.T) {
	for backend := range backendFlags {
		t.Run(backend, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				tool, path := semtool(t, backend), filepath.Join(p.root, "set")
				p.semaconf(0, "kit --target host -o ../kit")
				for _, program := range []string{"semaconf", "../kit"} {
					p.Run(tool, "create", path, "3")
					p.Run(tool, "post", path)
					p.Run(tool, "post", path)
					before := testenv.Read(t, path)
					d := p.inspect(program, path)
					first := d.Semaphores[0]
					if got := fmt.Sprint(d.Kind, " ", d.State, " ", d.Mode, " ", len(d.Semaphores), " ", *first.Count); got != strings.Fields(backend)[0]+" live 0600 3 2" || first.Name+first.Key == "" && first.Offset == 0 {
						t.Errorf("%s inspect says %s: %+v", program, got, d)
					}
					if testenv.Contains(t, p.Run(program, "inspect", path), "live", "COUNT"); testenv.Read(t, path) != before {
						t.Error("inspect changed the file")
					}

					p.Run(tool, "wait", path)
					p.Run(tool, "wait", path)
					waiter := p.Command(tool, "wait", path)
					testenv.Must(t, waiter.Start())
					time.Sleep(100 * time.Millisecond)
					for tries := 0; backend == "unnamed futex" || d.Kind == "sysv"; tries++ {
						if *p.inspect(program, path).Semaphores[0].Waiters == 1 {
							break
						} else if tries == 100 {
							t.Fatal("inspect never saw the waiter")
						}
					}
					o := p.Want(2, program, "remove", "doc.go", path)
					testenv.Contains(t, o.Stdout+o.Stderr, "removed "+path, "doc.go: not a matching semaphore set")
					if waiter.Wait() == nil {
						t.Error("the waiter got a count from a removed set")
					}
					testenv.Contains(t, p.Want(2, program, "inspect", path).Stderr, "no such file")
				}
			})
		})
	}
}

func TestInspectSaysWhyASetIsDead(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		path := filepath.Join(p.root, "set")
		p.Run(semtool(t, "sysv syscall"), "create", path)
		p.Run(testenv.Need(t, "ipcrm"), "--all=sem")
		before := testenv.Read(t, path)
		if d := p.inspect("semaconf", path); d.State != "dead" || !strings.Contains(d.Why, "ipcrm") || d.Semaphores[0].Key == "" || testenv.Read(t, path) != before {
			t.Errorf("got %+v, or the file was changed", d)
		}
		p.semaconf(0, "remove "+path)

		// The command that the error gives is the one that clears both the file and the kernel's set.
		p.Run(semtool(t, "sysv syscall"), "create", path)
		_, mend, _ := strings.Cut(p.Want(1, semtool(t, "unnamed futex"), "remove", path).Stdout, "run: ")
		p.Run("sh", "-c", mend)
		if _, err := os.Stat(path); err == nil {
			t.Error("the file is still there")
		}
	})
}
