//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestExplain(t *testing.T) {
	p := newProject(t)
	p.write("platforms.yaml", "platforms:\n  darwin:\n    prefer: [named]\n")
	p.semaconf(0, "generate --no-probe --prefer unnamed --target darwin")
	testenv.Contains(t, strings.Join(strings.Fields(p.semaconf(0, "explain macOS/aarch64").Stdout), " "),
		"prefer 1 unnamed from --prefer prefer 2 named from platforms.yaml:3 prefer 3 sysv from the built-in table",
		"unnamed via libc Expected to be unsupported", "darwin/arm64: named via libc (assumed)", "It is selected in sema_impl.go")
	var explained struct{ Platforms []struct{ Constraint string } }
	testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "explain darwin/arm64 --json").Stdout), &explained))
	testenv.Contains(t, explained.Platforms[0].Constraint, "darwin && !ios && (amd64 || arm64)")
	testenv.Contains(t, p.semaconf(0, "explain linux/arm").Stdout, "is not a target")
}

func TestTableAndExplainForPrograms(t *testing.T) {
	p := newProject(t)
	p.semaconf(0, quickly+" --target darwin,linux --prefer unnamed")
	rows := regexp.MustCompile(`(?m)^\w+/\w+ +\w+`).FindAllString(p.semaconf(0, "table --target darwin/arm64,aix").Stdout, -1)
	testenv.Contains(t, "["+strings.Join(strings.Fields(strings.Join(rows, " ")), " ")+"]", "[aix/ppc64 none darwin/arm64 sysv]")

	var explained struct {
		Platforms []struct {
			Target, Kind, File string
			Settings           []struct{ Key, Value, Origin string }
			Candidates         []struct{ Kind, Via, Verdict string }
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(p.semaconf(0, "explain darwin/arm64 --json").Stdout), &explained))
	testenv.Contains(t, fmt.Sprint(explained), "darwin/arm64 sysv sema_impl_", "{prefer 1 unnamed --prefer}", "{unnamed libc unsupported}")
}

func TestOutputFitsAScreen(t *testing.T) {
	p := newProject(t)
	p.Dir = filepath.Join(testenv.Root(), "generated")
	for _, args := range []string{"table", "explain host", "explain darwin/arm64", "explain openbsd/amd64", "explain js/wasm"} {
		out := p.semaconf(0, args).Stdout
		testenv.WantNarrow(t, out)
		if n := strings.Count(out, "\n"); n > 40 {
			t.Errorf("%s prints %d lines", args, n)
		}
	}
	testenv.Contains(t, p.semaconf(0, "table").Stdout, "plan9/*")
	answer := p.semaconf(0, "explain aix/ppc64").Stdout
	if !strings.HasPrefix(answer, "aix/ppc64: sysv via libc") {
		t.Errorf("the answer does not come first:\n%s", answer)
	}
	testenv.Contains(t, answer, "Expected to work; not probed")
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
