//go:build unix

package toolchain

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestSuggestionNamesThePortsOwnCompiler(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"mips-linux-gnu-gcc", "mipsel-linux-gnu-gcc", "s390x-linux-gnu-gcc-ar", "riscv64-linux-gnu;x-gcc", "musl-gcc", "x86_64-w64-mingw32-gcc"} {
		testenv.Write(t, filepath.Join(bin, name), "")
	}
	testenv.Must(t, os.WriteFile(filepath.Join(bin, "mips64-linux-gnuabi64-gcc"), nil, 0o600))
	t.Setenv("PATH", bin)
	for target, want := range map[string]string{
		"linux/mips":    "export CC_FOR_linux_mips=mips-linux-gnu-gcc",
		"linux/mipsle":  "export CC_FOR_linux_mipsle=mipsel-linux-gnu-gcc",
		"windows/amd64": "export CC_FOR_windows_amd64=x86_64-w64-mingw32-gcc",
		"linux/mips64":  "",
		"linux/s390x":   "",
		"linux/riscv64": "",
	} {
		p, _ := port.Parse(target)
		t.Setenv(For(p).CCEnv(), "")
		if got := For(p).Suggestion(); got != want && p != port.Host() {
			t.Errorf("for %s it suggests %q, want %q", p, got, want)
		}
		if t.Setenv(For(p).CCEnv(), "mine"); For(p).Suggestion() != "" {
			t.Errorf("for %s it suggests another compiler than the user's", p)
		}
	}
}
