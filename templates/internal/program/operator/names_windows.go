package operator

import (
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/win32"
)

func systemNameOf(f *file.File, i int) string { return win32.Name(f, i) }

// Windows has no keys and no C library's files, and does not count waiters.

func otherFile(*file.File, int) string            { return "" }
func keyOf(*file.File, int) string                { return "" }
func waitersOn(program.Build, *set.Set, int) *int { return nil }
