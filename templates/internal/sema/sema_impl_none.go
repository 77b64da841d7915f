//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sema

import (
	"errors"
	"fmt"
	"runtime"
)

// This is the fallback, for builds that have no back end. Nothing can be opened.
//
// The go generate command also builds this file, because it fails if a file that
// it has listed is deleted while it runs, and semaconf may delete the others.

var semUnsupported = semExplainFallback()

func semExplainFallback() error {
	target := runtime.GOOS + "/" + runtime.GOARCH
	why := "this package has no process-shared semaphores on " + target + ", which is not one of its targets; add it to semaconf's --target and generate again"
	for _, p := range Platforms() {
		switch {
		case p.Target != target:
		case p.Kind == "none":
			why = "this package has no process-shared semaphores on " + target
		case p.Cgo:
			why = p.Kind + " semaphores on " + target + ` need cgo; build with CGO_ENABLED=1 and a C compiler, and without the tag "generate"`
		default:
			why = `the build tag "generate" leaves out this package's semaphores; build without it`
		}
	}
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, why)
}
