//go:build unix || windows

// Package probe is the program that finds out whether a back end works.
package probe

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/wait"
)

// Main runs one role of the probe. To start a peer it runs this program again
// with selector and then the peer's arguments.
//
//	run NAME LIMIT   probe in a temporary folder called NAME, for at most LIMIT
//	peer PATH        open the set at PATH, and post to it on request
//	hold PATH        take a permit from the pool at PATH, and keep it
//	clean NAME       remove what a killed run left
//	sweep NAME       remove just the folder, if clean is killed too
func Main(b program.Build, selector, args []string) {
	// If the supervisor is killed, the probe must live on to clear up.
	signal.Ignore(syscall.SIGPIPE)
	switch {
	case len(args) == 3 && args[0] == "run":
		limit, _ := time.ParseDuration(args[2])
		probe := func() { run(b, selector, folder(b, args[1]), limit) }
		// Another probe's cleanAbandoned may lock the new file first, for a moment.
		if !withFolderLock(folder(b, args[1]), limit/2, probe) {
			probe() // Locks do not work here, and the probe's first step will say why.
		}
		cleanAbandoned(b)
	case len(args) == 2 && args[0] == "peer":
		servePeer(b, args[1])
	case len(args) == 2 && args[0] == "hold":
		holdPermit(b, args[1])
	case len(args) == 2 && args[0] == "clean":
		clean(b, folder(b, args[1]))
		withFolderLock(folder(b, args[1]), 0, func() {}) // Unlocking deletes the lock's file.
		say("clean", "done")
	case len(args) == 2 && args[0] == "sweep":
		_ = harness.RemoveFolder(folder(b, args[1])) // If this fails, there is nothing more to try.
		withFolderLock(folder(b, args[1]), 0, func() {})
	default:
		fmt.Fprintln(os.Stderr, "this is a probe, for semaconf to run")
		os.Exit(2)
	}
}

// folderPrefix is the same for all probes that can remove each other's sets.
func folderPrefix(b program.Build) string {
	return fmt.Sprintf("semaconf-probe-%08x-", crc32.ChecksumIEEE([]byte(b.ABI())))
}

func folder(b program.Build, name string) string {
	return filepath.Join(os.TempDir(), folderPrefix(b)+filepath.Base(name))
}

// withFolderLock runs fn while it holds the lock that shows a folder to be in use.
// It reports false, without running fn, if it cannot get the lock within patience.
func withFolderLock(dir string, patience time.Duration, fn func()) bool {
	unlock, err := file.Sys.LockFile(dir+".lock", wait.Within(patience))
	if err == nil {
		defer unlock()
		fn()
	}
	return err == nil
}

// cleanAbandoned clears up after probes that were killed together with their supervisor.
func cleanAbandoned(b program.Build) {
	prefix := folderPrefix(b)
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			dir := folder(b, strings.TrimSuffix(name, ".lock"))
			withFolderLock(dir, 0, func() { clean(b, dir) })
		}
	}
}

// say prints one line of the report.
func say(key string, value any) {
	fmt.Printf("semaconf-probe %s %s\n", key, strconv.Quote(fmt.Sprint(value)))
}

func run(b program.Build, selector []string, dir string, limit time.Duration) {
	say("port", runtime.GOOS+"/"+runtime.GOARCH)
	say("backend", b.Kind+"/"+b.Via)
	if name := cmp.Or(os.Getenv("SEMACONF_EMULATOR"), emulator()); name != "" {
		say("emulator", name)
	}
	// The probe keeps its own time, as the supervisor may not be able to
	// reach it: killing an ssh client does not end the remote command.
	p := &prober{Build: b, traits: b.Backend.Traits(), dir: dir, selector: selector}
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
	go func() { clean(b, dir); close(cleaned) }()
	select {
	case <-cleaned:
		say("clean", "done")
	case <-time.After(time.Second): // A step that is stuck may hold the lock that clean needs.
	}
	if err == nil {
		say("verdict", "works")
		return
	}
	f := judge(b.Kind, err)
	say("errno", f.errno)
	say("detail", f.detail)
	say("lacks", f.lacks)
	say("folder", os.TempDir())
	say("verdict", f.verdict)
}

func clean(b program.Build, dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || file.Sys.Owner(info) != file.Sys.User() {
		return
	}
	for _, name := range setNames {
		_ = b.Remove(filepath.Join(dir, name)) // Most of the sets are gone already.
	}
	_ = harness.RemoveFolder(dir)
}
