package sema

import (
	semexternal "github.com/semaconf/semaconf/templates/internal/external"
	"github.com/semaconf/semaconf/templates/internal/external/extwin32"
	semset "github.com/semaconf/semaconf/templates/internal/set"
	semwait "github.com/semaconf/semaconf/templates/internal/wait"
	"github.com/semaconf/semaconf/templates/internal/win32"
)

const (
	semKind     = "win32"
	semVia      = "kernel32"
	semMaxValue = win32.MaxValue
)

var (
	semUnsupported error
	semSets        = semset.Sets{Backend: win32.Backend{}}
	semPoolFutex   semwait.Futex
	semPOSIX       = extwin32.Route{}
	semSysV        = semexternal.NoSysV{}
)
