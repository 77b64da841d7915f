//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sema

import (
	semexternal "github.com/semaconf/semaconf/templates/internal/external"
	semwait "github.com/semaconf/semaconf/templates/internal/wait"
)

var (
	semPoolFutex semwait.Futex
	semPOSIX     = semexternal.NoPOSIX{}
	semSysV      = semexternal.NoSysV{}
)
