package sema

import (
	"github.com/semaconf/semaconf/templates/internal/external/extposix"
	"github.com/semaconf/semaconf/templates/internal/external/extsysv"
	semset "github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/libc"
	"github.com/semaconf/semaconf/templates/internal/sysv"
	semwait "github.com/semaconf/semaconf/templates/internal/wait"
)

const (
	semKind     = "sysv"
	semVia      = "libc"
	semMaxValue = sysv.MaxValue
)

var (
	semUnsupported error
	semSets        = semset.Sets{Backend: sysv.Backend{Calls: libc.Calls{}}}
	semPoolFutex   semwait.Futex
	semPOSIX       = extposix.Route{Named: libc.Calls{}, Unnamed: libc.Calls{}}
	semSysV        = extsysv.Route{Calls: libc.Calls{}}
)
