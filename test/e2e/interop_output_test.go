//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestInteropOnlyWhenAsked(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, "generate --no-probe")
	plain := p.files()
	for name, content := range plain {
		if strings.Contains(name, "external") || strings.Contains(content, "type External") || strings.Contains(content, "--interop") {
			t.Errorf("%s has interop in it, unasked", name)
		}
	}
	if out := p.semaconf(0, "explain linux/amd64 --json").Stdout; strings.Contains(out, "externals") {
		t.Errorf("explain speaks of Externals, unasked:\n%s", out)
	}
	for flag, setting := range map[string]string{"--interop": "Yes", "--interop=libc": `"LIBC"`} {
		p.semaconf(0, "generate --no-probe "+flag)
		want := p.files()
		if want["sema_external.go"] == "" || want["sema_defaults.go"] != plain["sema_defaults.go"] {
			t.Errorf("%s must add External, and leave each port's back end alone", flag)
		}
		testenv.Contains(t, want["semaconf.lock"], "flag "+flag+"\n")

		bySetting := newProject(t)
		want["platforms.yaml"], want["semaconf.lock"] = "interop: "+setting+"\n", plain["semaconf.lock"]
		bySetting.write("platforms.yaml", want["platforms.yaml"])
		bySetting.semaconf(0, "generate --no-probe")
		bySetting.wantFiles(want)
	}
	p.semaconf(0, "generate --no-probe")
	p.wantFiles(plain)
}

func TestInteropMisspelled(t *testing.T) {
	p := newProject(t)
	before := p.files()
	for args, says := range map[string]string{
		"generate --interop=musl": `--interop: unknown mode "musl"; the choices are true, libc and false`,
		"generate --interop libc": "write --interop=libc",
		"init --interop libc":     "write --interop=libc",
	} {
		testenv.Contains(t, p.semaconf(2, args).Stderr, says)
	}
	p.wantFiles(before)
	p.write("platforms.yaml", "\ninterop: cgo\n")
	testenv.Contains(t, p.semaconf(2, "generate").Stderr, "platforms.yaml:2", `unknown mode "cgo"`)
}

func TestInteropTypeChecksOnEveryPort(t *testing.T) {
	for _, flag := range []string{"--interop", "--interop=libc"} {
		p := newProject(t)
		testenv.Write(t, filepath.Join(p.root, "go.mod"), "module user\n\ngo 1.18\n")
		p.semaconf(0, "init . --no-probe "+flag)
		testenv.Contains(t, p.read("generate.go"), "semaconf generate "+flag+" ")
		testenv.Contains(t, p.semaconf(0, "check").Stdout, "with cgo on and off... yes", "ports... yes")
	}
}

// externals returns the routes to the unnamed, named and System V kinds, with "-" for none.
func (p project) externals(target string) string {
	var explained struct {
		Platforms []struct {
			Externals []struct {
				Via string
				Cgo bool
			}
		}
	}
	testenv.Must(p.T, json.Unmarshal([]byte(p.semaconf(0, "explain --json "+target).Stdout), &explained))
	var routes []string
	for _, kind := range explained.Platforms[0].Externals {
		switch {
		case kind.Via == "":
			kind.Via = "-"
		case kind.Cgo:
			kind.Via = "cgo"
		}
		routes = append(routes, kind.Via)
	}
	return strings.Join(routes, " ")
}

func TestInteropRoutes(t *testing.T) {
	for i, flag := range []string{"--interop", "--interop=libc"} {
		p := newProject(t)
		p.semaconf(0, "generate --no-probe "+flag)
		for target, want := range map[string][2]string{
			"linux/amd64":     {"glibc-direct glibc-direct syscall", "cgo cgo syscall"},
			"linux/386":       {"- - syscall", "cgo cgo syscall"},
			"android/arm64":   {"- - -", "cgo - -"},
			"darwin/arm64":    {"- libc libc", "- libc libc"},
			"ios/arm64":       {"- libc -", "- libc -"},
			"openbsd/amd64":   {"- libc libc", "- libc libc"},
			"dragonfly/amd64": {"- - syscall", "- cgo syscall"},
			"illumos/amd64":   {"libc libc libc", "libc libc libc"},
			"windows/amd64":   {"- kernel32 -", "- kernel32 -"},
			"js/wasm":         {"", ""},
		} {
			if got := p.externals(target); got != want[i] {
				t.Errorf("with %s, %s has %q, want %q", flag, target, got, want[i])
			}
		}
		testenv.Contains(t, p.semaconf(0, "explain darwin/arm64").Stdout, "(External)", "unsupported: it is unsupported")
	}
}

const tryExternals = `package main

import (
	"errors"
	"fmt"
	"os"

	"user/sema"
)

func main() {
	_, unnamed := sema.InitUnnamed(make([]byte, 64), 0)
	_, sysv := sema.OpenSysV(0, -1)
	set, err := sema.Create(os.Args[1], sema.Config{})
	if err != nil {
		panic(err)
	}
	fmt.Println("set:", set.Close(), sema.Remove(os.Args[1]))
	fmt.Println("unnamed:", errors.Is(unnamed, errors.ErrUnsupported), unnamed)
	fmt.Println("sysv:", errors.Is(sysv, errors.ErrUnsupported), sysv)
}
`

// The lock's verdict on the C library counts only on the route that calls it,
// "never" counts on every route, and sets go on working without cgo.
func TestInteropRefusals(t *testing.T) {
	testenv.Need(t, "gcc")
	p := newProject(t)
	testenv.Write(t, filepath.Join(p.root, "main.go"), tryExternals)
	p.write("platforms.yaml", "platforms:\n  linux:\n    never: [sysv]\n")
	run := func(flag string, cgo int, says ...string) {
		t.Helper()
		p.semaconf(0, "generate --no-probe --target host "+flag)
		out := p.with(fmt.Sprint("CGO_ENABLED=", cgo)).Run("go", "run", "..", filepath.Join(t.TempDir(), "set"))
		testenv.Contains(t, out, append(says, "set: <nil> <nil>", "sysv: true", "ruled out by platforms.yaml")...)
	}
	run("--interop=libc", 1, "unnamed: false <nil>", "use an unnamed semaphore (with cgo) or a named")
	testenv.Contains(t, p.read("sema_impl_libc_link_pthread.go"), "&& cgo")
	run("--interop=libc", 0, "unnamed: true", "CGO_ENABLED=1")

	p.write("semaconf.lock", p.read("semaconf.lock")+host+" unnamed libc unsupported probed runner=native step=create errno=ENOSYS\n")
	run("--interop=libc", 1, "unnamed: true", "by a probe", "ENOSYS", "use a named semaphore")
	run("--interop", 0, "unnamed: false <nil>")
}
