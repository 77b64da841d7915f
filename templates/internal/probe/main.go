//go:build sema

// Package probe is the program that finds out whether a back end works.
// It is built once for each, with that back end's own source.
package probe

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
)

// Main runs one role of the probe. To start a peer it runs this program again
// with selector and then the peer's arguments.
//
//	run NAME LIMIT   probe in a temporary folder called NAME, for at most LIMIT
//	peer PATH        open the set at PATH, and post to it on request
//	clean NAME       remove what a killed run left
//	sweep NAME       remove just the folder, if clean is killed too
func Main(selector, args []string) {
	switch {
	case len(args) == 3 && args[0] == "run":
		limit, _ := time.ParseDuration(args[2])
		run(selector, folder(args[1]), limit)
	case len(args) == 2 && args[0] == "peer":
		servePeer(args[1])
	case len(args) == 2 && args[0] == "clean":
		clean(folder(args[1]))
		say("clean", "done")
	case len(args) == 2 && args[0] == "sweep":
		_ = sema.RemoveFolder(folder(args[1])) // If this fails, there is nothing more to try.
	default:
		fmt.Fprintln(os.Stderr, "this is a probe, for semaconf to run")
		os.Exit(2)
	}
}

func folder(name string) string {
	return filepath.Join(os.TempDir(), "semaconf-probe-"+filepath.Base(name))
}

// say prints one line of the report.
func say(key string, value any) {
	fmt.Printf("semaconf-probe %s %s\n", key, strconv.Quote(fmt.Sprint(value)))
}

func run(selector []string, dir string, limit time.Duration) {
	say("port", runtime.GOOS+"/"+runtime.GOARCH)
	say("backend", sema.Kind+"/"+sema.Via)
	if name := emulator(); name != "" {
		say("emulator", name)
	}
	// The probe keeps its own time, as the supervisor may not be able to
	// reach it: killing an ssh client does not end the remote command.
	p := &prober{dir: dir, selector: selector}
	outcome := make(chan error, 1)
	go func() { outcome <- p.probe() }()
	var err error
	select {
	case err = <-outcome:
	case <-time.After(limit):
		err = &failure{verdict: "blocked", errno: "ETIMEDOUT", detail: "no answer within " + limit.String()}
	}
	p.killPeer()

	cleaned := make(chan bool)
	go func() { clean(dir); close(cleaned) }()
	select {
	case <-cleaned:
		say("clean", "done")
	case <-time.After(time.Second): // A step that is stuck may hold the lock that clean needs.
	}
	if err == nil {
		say("verdict", "works")
		return
	}
	f := judge(err)
	say("errno", f.errno)
	say("detail", f.detail)
	say("lacks", f.lacks)
	say("verdict", f.verdict)
}

func clean(dir string) {
	for _, name := range setNames {
		_ = sema.Remove(filepath.Join(dir, name)) // Most of the sets are gone already.
	}
	_ = sema.RemoveFolder(dir)
}
