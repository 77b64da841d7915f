package templates

import (
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/win32"
)

func linkedBuilds() []program.Build {
	return []program.Build{{Kind: "win32", Via: "kernel32", Backend: win32.Backend{}}}
}
