//go:build darwin || openbsd

package templates

import (
	semfutex "github.com/semaconf/semaconf/templates/internal/futex" // The tests have a variable called futex.
	"github.com/semaconf/semaconf/templates/internal/posixnamed"
	"github.com/semaconf/semaconf/templates/internal/posixunnamed"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/sys/libc"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

func linkedBuilds() []program.Build {
	return []program.Build{
		{Kind: "unnamed", Via: "futex", Backend: semfutex.Backend{Calls: sysfutex.Calls{}}, PoolFutex: sysfutex.Calls{}},
		{Kind: "unnamed", Via: "libc", Backend: posixunnamed.Backend{Calls: libc.Calls{}}},
		{Kind: "sysv", Via: "libc", Backend: sysv.Backend{Calls: libc.Calls{}}},
		{Kind: "named", Via: "libc", Backend: posixnamed.Backend{Calls: libc.Calls{}}},
	}
}
