//go:build linux || freebsd || netbsd || dragonfly

package templates

import (
	semfutex "github.com/semaconf/semaconf/templates/internal/futex" // The tests have a variable called futex.
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

func linkedBuilds() []program.Build {
	return []program.Build{
		{Kind: "unnamed", Via: "futex", Backend: semfutex.Backend{Calls: sysfutex.Calls{}}, PoolFutex: sysfutex.Calls{}},
		{Kind: "sysv", Via: "syscall", Backend: sysv.Backend{Calls: sysvsem.Direct{}}, PoolFutex: sysfutex.Calls{}},
	}
}
