//go:build linux && matrix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/semaconf/semaconf/internal/testenv"
)

// The committed lock must be what the probes find, line for line.
func TestCrossLockHoldsRealResults(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		committed := filepath.Join(testenv.Root(), "generated", "semaconf.lock")
		p := newProject(t).with(testenv.Wine(t)...).with("CC_FOR_linux_arm64=" + testenv.Need(t, "aarch64-linux-gnu-gcc"))
		const generate = "generate --tests --permits --no-probe"
		p.semaconf(0, generate)
		o := p.semaconf(0, "probe --target all --write")
		testenv.Contains(t, o.Stderr, "/47] probed linux/s390x")
		testenv.Contains(t, strings.Join(strings.Fields(o.Stdout), " "), "linux/s390x works skipped works skipped skipped - qemu-s390x (emulated)")
		p.semaconf(0, generate)
		if os.Getenv("SEMACONF_RECORD") != "" {
			testenv.Must(t, os.WriteFile(committed, []byte(p.read("semaconf.lock")), 0o666))
		}
		if diff := cmp.Diff(testenv.Read(t, committed), p.read("semaconf.lock")); diff != "" {
			t.Errorf("the lock is not what the probes find (-lock +found); if that is right, run \"make record\":\n%s", diff)
		}
		p.semaconf(0, "kit --target windows/amd64 -o ../kit.exe")
		if r := decode(t, p.Run("wine", "../kit.exe"))["win32/kernel32"]; r.Verdict != "works" || r.Runner != "wine" || !r.Emulated {
			t.Errorf("a kit under wine says %+v", r)
		}
		testenv.Contains(t, p.Run("wine", "../kit.exe", "bench", "--procs=2", "--rounds=6", "--time=5ms", "--format=benchstat"), "workload=group-commit/backend=win32-kernel32")
		p.wantRow("linux/386", "unnamed futex probed")
		p.wantRow("windows/amd64", "win32 kernel32 emulated")
		p.wantRow("windows/arm64", "win32 kernel32 assumed")
	})
}

func TestCrossKitsRoundTrip(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		for target, c := range map[string]struct{ runner, evidence string }{
			"linux/386":   {"", "probed"},
			"linux/s390x": {testenv.Need(t, "qemu-s390x"), "emulated"},
		} {
			p.semaconf(0, "kit -o ../kit --target "+target)
			p.write("../result.json", p.Run(strings.Fields("env -i "+c.runner+" ../kit")...))
			p.semaconf(0, "import ../result.json")
			p.semaconf(0, "generate --no-probe --strict --target "+target)
			p.wantRow(target, "unnamed futex "+c.evidence)
			testenv.Contains(t, p.read("PLATFORMS.md"), "| "+target+" | unnamed | futex | "+c.evidence+" | 12 bytes")
		}
	})
}

// A wrapper's name gives nothing away, so the probe must see the emulator itself.
func TestCrossEmulatorBehindAWrapper(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t)
		wrapper := testenv.Write(t, filepath.Join(t.TempDir(), "go_linux_s390x_exec"), "#!/bin/sh\nexec "+testenv.Need(t, "qemu-s390x")+" \"$@\"\n")
		r := p.with("PATH=" + filepath.Dir(wrapper) + ":" + os.Getenv("PATH")).probe("--target=linux/s390x")["sysv/syscall"]
		if r.Verdict != "works" || r.Runner != "go_linux_s390x_exec" || !r.Emulated {
			t.Errorf("got %+v, want an emulated pass through the wrapper", r)
		}
	})
}

func TestCrossBuildsShareOrRefuse(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Need(t, "musl-gcc")
		for _, backend := range []string{"unnamed futex", "sysv syscall"} {
			wide, narrow := semtool(t, backend), semtool(t, backend, "GOARCH=386")
			wake(t, wide, narrow)
			wake(t, narrow, wide)
		}
		wake(t, semtool(t, "sysv libc"), semtool(t, "sysv libc", "CC=musl-gcc"))
		for _, backend := range []string{"unnamed libc", "named libc"} {
			refuses(t, semtool(t, backend), semtool(t, backend, "CC=musl-gcc"))
		}
		bigEndian := script(t, fmt.Sprintf(`exec %s %s "$@"`, testenv.Need(t, "qemu-s390x"), semtool(t, "unnamed futex", "GOARCH=s390x")))
		refuses(t, semtool(t, "unnamed futex"), bigEndian)
	})
}

// This follows docs/porting.md, with a port that Go has and the table lacks.
func TestCrossAddingAPort(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testenv.Contains(t, p.semaconf(2, "explain freebsd/riscv64").Stderr, "To add the port")
	p.write("platforms.yaml", "platforms:\n  freebsd/riscv64:\n    prefer: [unnamed, sysv]\n    reason: The same kernel as FreeBSD's other ports.\n")
	p.semaconf(0, "generate --no-probe --tests")
	p.wantRow("freebsd/riscv64", "unnamed futex assumed")
	p.semaconf(0, "check --target freebsd/riscv64")
	p.semaconf(0, "kit --target freebsd/riscv64 -o ../kit")
	target := p.with("GOOS=freebsd", "GOARCH=riscv64")
	testenv.Contains(t, target.Run("go", "list", "-f", "{{.GoFiles}}"), "sema_impl_futex_freebsd.go")
	target.Run("go", "test", "-c", "-vet=off", "-o", "../sema.test")
}

func TestCrossOverSSH(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.NeedRoot(t)
		p, dir := newProject(t), t.TempDir()
		testenv.Mount(t, "/run", 0, "mode=755")
		testenv.Must(t, os.Mkdir("/run/sshd", 0o755))
		key := filepath.Join(dir, "key")
		p.Run(testenv.Need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		address := listener.Addr().(*net.TCPAddr)
		testenv.Must(t, listener.Close())

		config := fmt.Sprintf("ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %[2]s.pub\nStrictModes no\nPidFile none\n"+
			"PasswordAuthentication no\nUsePAM no\nSetEnv TMPDIR=%s\n", address, key, os.TempDir())
		sshd := p.Command(testenv.Need(t, "/usr/sbin/sshd"), "-D", "-f", testenv.Write(t, filepath.Join(dir, "config"), config))
		testenv.Must(t, sshd.Start())
		defer func() { _, _ = sshd.Process.Kill(), sshd.Wait() }()
		for try := 0; try < 500; try++ {
			if conn, err := net.Dial("tcp", address.String()); err == nil {
				testenv.Must(t, conn.Close())
				break
			}
			time.Sleep(20 * time.Millisecond)
		}

		known := testenv.Write(t, filepath.Join(dir, "known"), fmt.Sprintf("[127.0.0.1]:%d %s", address.Port, testenv.Read(t, key+".pub")))
		p = p.with(fmt.Sprintf("SSH=ssh -F none -p %d -i %s -o UserKnownHostsFile=%s", address.Port, key, known))
		all := p.probe("--write", "--exec", filepath.Join(testenv.Root(), "examples", "ssh-exec")+" 127.0.0.1")
		all.want(t, "", "works")
		testenv.Contains(t, p.read("semaconf.lock"), host+" unnamed futex works probed runner=ssh-exec")
	})
}
