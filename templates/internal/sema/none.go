//go:build !sema

package sema

import (
	"context"
	"errors"
	"fmt"
	"runtime"
)

// This is the fallback for builds that have no back end. No Set can be made.
//
// The go generate command also builds only this file, because it fails if a file
// that it has listed is deleted while it runs, and semaconf may delete the others.

const (
	backendKind     = "none"
	backendVia      = ""
	backendMaxValue = 32767
)

type (
	semOwner struct{}
	semRef   struct{}
)

func noBackend() error {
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

func createSet(string, Config) (*Set, error)       { return nil, noBackend() }
func openSet(string) (*Set, error)                 { return nil, noBackend() }
func openOrCreateSet(string, Config) (*Set, error) { return nil, noBackend() }
func removeSet(string) error                       { return noBackend() }

// Nothing can reach these methods, since there is no Set to call them on.

func (*semOwner) closeSet() error { return noBackend() }

func (*semRef) wait(context.Context) error { return noBackend() }
func (*semRef) tryWait() (bool, error)     { return false, noBackend() }
func (*semRef) post() error                { return noBackend() }
func (*semRef) reset() error               { return noBackend() }
func (*semRef) value() (int, error)        { return 0, noBackend() }
func (*semRef) identity() Identity         { return Identity{} }
