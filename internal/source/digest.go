package source

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
)

// Digest identifies the code of a back end on a port: that of the template packages
// which it is built from. Comments, line breaks and the names of files have no part in it.
func Digest(p port.Port, b port.Backend, permits bool) string {
	dirs := p.Code(b).Dirs()
	if permits {
		dirs = append(dirs, Templates+"/pool")
		if PoolsHaveFutex(p, b) {
			dirs = append(dirs, port.FutexCalls.Dirs()...)
		}
	}
	return digestOf(Built(p, []string{"cgo"}, dirs...))
}

func digestOf(files []File) string {
	sums := make([]string, len(files))
	var wg sync.WaitGroup // Reading the tokens is a large part of a run that changes nothing.
	for i, f := range files {
		wg.Go(func() { sums[i] = f.sum() })
	}
	wg.Wait()
	slices.Sort(sums) // They were in the order of the files' names.
	return sumOf(sums)[:12]
}

// sumOf hashes each word with its length, so that two lists never run together in the same way.
func sumOf(words []string) string {
	var all []byte
	for _, word := range words {
		all = append(all, strconv.Itoa(len(word))+":"+word...)
	}
	return fmt.Sprintf("%x", sha256.Sum256(all))
}

// Outdated reports whether r is about other code than today's. A result that
// tested pools too is also good for a plan that has no permits.
func Outdated(r probe.Result, permits bool) bool {
	p, _ := port.Parse(r.Target)
	return r.Digest != Digest(p, r.Backend(), permits) && (permits || r.Digest != Digest(p, r.Backend(), true))
}
