package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// Suggestion returns a setting, ready to paste, that names a cross compiler on PATH
// for the port. It returns "" if there is none, or if the user has named one already.
func (t Toolchain) Suggestion() string {
	if t.Port == port.Host() || os.Getenv(t.CCEnv()) != "" {
		return ""
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // A folder that cannot be read has none.
		for _, entry := range entries {
			triplet, isGCC := strings.CutSuffix(entry.Name(), "-gcc")
			if !isGCC {
				continue
			}
			if p, _ := port.FromTriplet(triplet); p == t.Port && strings.Trim(triplet, plainLetters) == "" {
				if _, err := exec.LookPath(entry.Name()); err == nil {
					return "export " + t.CCEnv() + "=" + entry.Name()
				}
			}
		}
	}
	return ""
}

// A name that is made of these needs no quoting.
const plainLetters = "abcdefghijklmnopqrstuvwxyz0123456789._-"

// Advice says how to give the port a C compiler.
func (t Toolchain) Advice() string {
	if setting := t.Suggestion(); setting != "" {
		return "to use the C compiler that is on PATH, run: " + setting
	}
	return "install a C compiler for " + t.Port.String() + ", and name it in " + t.CCEnv() + " or CC"
}
