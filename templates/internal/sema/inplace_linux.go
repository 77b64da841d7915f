//go:build amd64 || arm64

package sema

import (
	"github.com/semaconf/semaconf/templates/internal/external/extsysv"
	"github.com/semaconf/semaconf/templates/internal/external/glibc"
	"github.com/semaconf/semaconf/templates/internal/futex"
	semset "github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

// The inplace files select what the default plan would, so that this folder builds and
// tests as it stands. The output has generated files for that, such as sema_impl.go.

const (
	semKind     = "unnamed"
	semVia      = "futex"
	semMaxValue = futex.MaxValue
)

var (
	semUnsupported error
	semSets        = semset.Sets{Backend: futex.Backend{Calls: sysfutex.Calls{}}}
	semPoolFutex   = sysfutex.Calls{}
	semPOSIX       = glibc.Route{}
	semSysV        = extsysv.Route{Calls: sysvsem.Direct{}}
)
