//go:build !windows

package text

import "os"

func enableColour(*os.File) bool { return true }
