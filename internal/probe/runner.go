package probe

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// FindRunner returns the words to put before a program for p: none if it runs
// natively. It builds nothing, so it is cheap to ask for every port.
func FindRunner(p port.Port) ([]string, error) {
	host := port.Host()
	if p == host || p.OS == host.OS && host.Arch == "amd64" && p.Arch == "386" && p.OS != "openbsd" && p.OS != "netbsd" {
		return nil, nil
	}
	names := []string{fmt.Sprintf("go_%s_%s_exec", p.OS, p.Arch)}
	switch {
	case p.OS == "linux" && host.OS == "linux":
		names = append(names, qemu(p), qemu(p)+"-static")
	case p.OS == "windows" && p.Arch == host.Arch:
		names = append(names, "wine", "wine64")
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}, nil
		}
	}
	return nil, fmt.Errorf("nothing on PATH runs %s programs (looked for %s)", p, strings.Join(names, ", "))
}

var qemuArch = map[string]string{
	"386": "i386", "amd64": "x86_64", "arm64": "aarch64", "loong64": "loongarch64", "mipsle": "mipsel", "mips64le": "mips64el",
}

// qemu returns the name of qemu-user for a Linux port.
func qemu(p port.Port) string {
	if arch, ok := qemuArch[p.Arch]; ok {
		return "qemu-" + arch
	}
	return "qemu-" + p.Arch
}

// IsEmulator reports whether a runner's name alone shows it to be an emulator.
func IsEmulator(name string) bool {
	return strings.HasPrefix(name, "qemu-") || strings.HasPrefix(name, "wine") || name == "runsc" || name == "gvisor" || name == "rosetta"
}

// RunnerEnv returns what runners need in their environment and the user has not set.
// cc is the C compiler that built the program, if one did.
func RunnerEnv(command, cc []string) (env []string) {
	if len(command) == 0 {
		return nil
	}
	if os.Getenv("WINEDEBUG") == "" {
		env = append(env, "WINEDEBUG=-all")
	}
	// qemu has to find the target's dynamic loader, which is beside its libc.
	if len(cc) > 0 && os.Getenv("QEMU_LD_PREFIX") == "" {
		out, _ := exec.Command(cc[0], append(cc[1:len(cc):len(cc)], "-print-file-name=libc.so.6")...).Output()
		if libc := strings.TrimSpace(string(out)); filepath.IsAbs(libc) {
			if libc, err := filepath.EvalSymlinks(libc); err == nil {
				env = append(env, "QEMU_LD_PREFIX="+filepath.Dir(filepath.Dir(libc)))
			}
		}
	}
	return env
}

// SplitCommand breaks a command into words as the go command does for CC and -exec:
// at spaces, except within a word that starts and ends with a quote.
func SplitCommand(command string) (words []string, err error) {
	const space = " \t\r\n"
	for s := strings.TrimLeft(command, space); s != ""; s = strings.TrimLeft(s, space) {
		word, rest := s, ""
		if quote := s[:1]; quote == `"` || quote == "'" {
			var closed bool
			if word, rest, closed = strings.Cut(s[1:], quote); !closed {
				return nil, errors.New("unterminated " + quote + " string")
			}
		} else if i := strings.IndexAny(s, space); i >= 0 {
			word, rest = s[:i], s[i:]
		}
		words = append(words, word)
		s = rest
	}
	return words, nil
}
