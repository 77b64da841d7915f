package sema

import (
	"errors"
	"fmt"
	"runtime"
)

// This is the fallback, for builds that have no pools. Nothing can be opened.
//
// The go generate command also builds this file, because it fails if a file that
// it has listed is deleted while it runs, and semaconf may delete the others.

var semUnsupported = semExplainFallback()

func semExplainFallback() error {
	target := runtime.GOOS + "/" + runtime.GOARCH
	why := "this package has no pools on " + target + ", which is not one of its targets; add it to semaconf's --target and generate again"
	for _, p := range Platforms() {
		switch {
		case p.Target != target:
		case p.Kind == "none":
			why = "this package has no pools on " + target
		default:
			why = `the build tag "generate" leaves out this package's pools; build without it`
		}
	}
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, why)
}
