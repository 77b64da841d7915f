//go:build unix && !(linux || freebsd || netbsd || dragonfly || darwin || openbsd || solaris || aix)

package templates

import "github.com/semaconf/semaconf/templates/internal/program"

// Every back end needs cgo on a system that has no file of its own here.
func linkedBuilds() []program.Build { return nil }
