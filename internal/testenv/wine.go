package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Go's runtime needs ProcessPrng, which wine gained only after version 8.0.
const processPrng = `
__declspec(dllimport) unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *buf, unsigned long long n) { return SystemFunction036(buf, n); }
`

// Wine returns the environment for a wine prefix of the test's own.
// Its server is stopped when the test ends.
func Wine(t testing.TB) []string {
	t.Helper()
	Need(t, "wine")
	prefix := t.TempDir()
	sh := Shell{T: t, Env: []string{"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe="}}
	// The server outlasts each program. It is started here so that it inherits no pipe
	// that a test would wait on.
	Must(t, sh.Command(Need(t, "wineserver"), "--persistent").Run())
	t.Cleanup(func() {
		_ = sh.Command("wineserver", "--kill").Run()
		_ = sh.Command("wineserver", "--wait").Run()
		// Debian's wine keeps its socket outside the prefix, and notes where.
		if name, err := os.ReadFile(filepath.Join(prefix, "wineserver")); err == nil && len(name) > 0 {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), filepath.Base(string(name))))
		}
	})
	Must(t, sh.Command("wine", "wineboot", "--init").Run())
	dll := filepath.Join(prefix, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	if _, err := os.Stat(dll); err != nil {
		sh.Run(Need(t, "x86_64-w64-mingw32-gcc"), "-shared", "-o", dll, Write(t, filepath.Join(t.TempDir(), "prng.c"), processPrng), "-ladvapi32")
	}
	return sh.Env
}
