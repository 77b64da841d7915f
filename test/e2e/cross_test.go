//go:build linux && matrix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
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
		const generate = "generate --permits --interop --no-probe" // These are the flags in generated/doc.go.
		p.semaconf(0, generate)
		o := p.semaconf(0, "probe --target all --write")
		testenv.Contains(t, o.Stderr, "/47] probed linux/s390x")
		testenv.Contains(t, strings.Join(strings.Fields(o.Stdout), " "), "linux/s390x works skipped works skipped skipped - emulated")
		p.semaconf(0, generate)
		if os.Getenv("SEMACONF_RECORD") != "" {
			testenv.Must(t, os.WriteFile(committed, []byte(p.read("semaconf.lock")), 0o666))
		}
		// Results from real kernels take the place of qemu-user's, and must agree with them.
		emulator := regexp.MustCompile(`runner=(qemu-\w+|kernel-exec)`)
		lines := func(lock string) []string { return strings.Split(emulator.ReplaceAllString(lock, ""), "\n") }
		if diff := cmp.Diff(lines(testenv.Read(t, committed)), lines(p.read("semaconf.lock"))); diff != "" {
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
			testenv.Contains(t, p.read("PLATFORMS.md"), "| "+target+" | unnamed | futex | "+c.evidence+" | 24 bytes")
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

// This follows docs/platforms.md, with a port that Go has and the table lacks.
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
	testenv.Contains(t, target.Run("go", "list", "-deps", "-f", "{{.GoFiles}}"), "futex_freebsd.go")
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

// No such machine is to be had, so the results here are made up, in a kit's form.
func TestCrossFutexIsEarned(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const generate = "generate --no-probe --permits --target darwin/arm64,openbsd/amd64,netbsd/amd64,dragonfly/amd64"
	p.semaconf(0, generate)
	for target, before := range map[string]string{"darwin/arm64": "sysv libc", "openbsd/amd64": "sysv libc", "netbsd/amd64": "sysv syscall", "dragonfly/amd64": "sysv syscall"} {
		if testing.Short() && target != "darwin/arm64" {
			continue // The rule is the same for all, and each costs a kit.
		}
		p.semaconf(0, "kit -o ../kit --target "+target)
		if !strings.Contains(p.read("../kit"), "/internal/futex.Backend.Create") { // A stripped program keeps the names of its functions.
			t.Errorf("the kit for %s has no futex probe", target)
		}
		testenv.Contains(t, p.semaconf(0, "explain "+target).Stdout, "Would be used once")
		for _, c := range []struct{ emulated, sleeps bool }{{true, true}, {false, false}, {false, true}} {
			p.wantRow(target, before+" assumed")
			p.write("../result.json", fmt.Sprintf(`{"type": "semaconf-results", "format": 2, "results": [{"target": %q, "kind": "unnamed", "via": "futex",
				"verdict": "works", "runner": "native", "emulated": %t, "costs": {"timed_wait": %t}}]}`, target, c.emulated, c.sleeps))
			p.semaconf(0, "import --replace ../result.json")
		}
		o := p.semaconf(0, generate)
		testenv.Contains(t, o.Stdout+o.Stderr, target+": "+strings.Replace(before, " ", " via ", 1)+" -> unnamed via futex")
		p.wantRow(target, "unnamed futex probed")

		goos, goarch, _ := strings.Cut(target, "/")
		p.write("../use/main.go", "package main\n\nimport \"user/sema\"\n\nfunc main() { s, _ := sema.Open(\"\"); s.At(0).Wait(nil); s.At(0).Post() }\n")
		p.with("GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0").Run("go", "build", "-o", os.DevNull, "../use")
	}
	testenv.Contains(t, p.semaconf(0, "table").Stdout+p.read("PLATFORMS.md"), "ENOSYS")
	testenv.Contains(t, p.semaconf(0, "explain darwin/arm64").Stdout, "ENOSYS")
	p.semaconf(0, generate+" --prefer sysv")
	p.wantRow("darwin/arm64", "sysv libc assumed")

	p = newProject(t)
	p.semaconf(0, "generate --no-probe --prefer unnamed --target netbsd/amd64")
	p.wantRow("netbsd/amd64", "unnamed libc assumed")
}

func TestCrossProbeForCUnderWine(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t).with(testenv.Wine(t)...).with("CC=" + testenv.Need(t, "x86_64-w64-mingw32-gcc"))
		out := p.semaconf(0, "probe --format header").Stdout
		if testenv.Contains(t, out, "windows/amd64... works (emulated by wine", "USE_WIN32_SEMAPHORES"); strings.Contains(out, "no C compiler") {
			t.Errorf("the probe was built by CC, but the output denies it:\n%s", out)
		}
		testenv.Contains(t, p.with("LIBS=-lnope").semaconf(1, "probe --format header").Stderr, "-lnope")

		p.semaconf(0, "init --lang c")
		testenv.Contains(t, p.with("SEMAPHORES_RUNNER=wine").Run("sh", "semaphores/choose.sh"), "KIND=win32", "EVIDENCE=emulated")

		// A kit's probes are in Go.
		p.semaconf(0, "kit --target windows/amd64 -o kit.exe")
		testenv.Contains(t, p.Run("wine", "kit.exe", "--format=header"), "use no C compiler", "USE_WIN32_SEMAPHORES")
	})
}

// The semaconf under test was built with this module's Go, and the user's module asks for a later one.
func TestCrossNewerGo(t *testing.T) {
	newer := os.Getenv("SEMACONF_NEWER_GO")
	if newer == "" {
		testenv.Lacks(t, "a later Go, named in SEMACONF_NEWER_GO")
	}
	testenv.Isolate(t, func(t *testing.T) {
		p := newProject(t).with("PATH="+newer+"/bin:"+os.Getenv("PATH"), "GOROOT="+newer, "GOTOOLCHAIN=local")
		version := strings.TrimSpace(p.Run(newer+"/bin/go", "env", "GOVERSION"))
		p.write("../go.mod", "module user\n\ngo "+strings.TrimPrefix(version, "go")+"\n")
		p.semaconf(0, "init . --tests --permits --interop")
		p.wantRow(host, "unnamed futex probed")
		const check = "check --target host,darwin/arm64,windows/amd64"
		p.semaconf(0, check)
		testenv.Contains(t, p.Run(newer+"/bin/go", "test", "-v"), "--- PASS: TestSemaGuardsCounter")

		p.write("wrong.go", "package sema\n\nvar _ int = \"one\"\n")
		o := p.semaconf(2, check)
		testenv.Contains(t, o.Stdout+o.Stderr, "wrong.go:3", "rebuild semaconf")
	})
}

func TestCrossLimitRunsAChildOnWindows(t *testing.T) {
	p := newProject(t).with(testenv.Wine(t)...)
	testenv.Shell{T: t, Dir: testenv.Root()}.With("GOOS=windows", "GOARCH=amd64").Run("go", "build", "-o", filepath.Join(p.Dir, "limit.exe"), "./examples/limit")
	out := p.Want(7, "wine", "limit.exe", "-n", "4", "-w", "2", "pool", "--", "cmd", "/c", "echo %LIMIT_INDEXES% & exit 7")
	testenv.Contains(t, out.Stdout, "0,1")
	p.Want(127, "wine", "limit.exe", "pool", "--", "no-such-command")
	p.Want(124, "wine", "limit.exe", "-w", "4", "pool", "--", `.\limit.exe`, "-try", "pool", "--", "cmd", "/c", "exit")

	p.write("../main.go", windowsCommand)
	p.with("GOOS=windows", "GOARCH=amd64").Run("go", "build", "-o", "command.exe", "..")
	start := func(t *testing.T, action string) job {
		return startJob(t, p.Command("wine", "limit.exe", "-w", "4", "pool", "--", `.\command.exe`, action))
	}
	t.Run("the command ends if limit is killed", func(t *testing.T) {
		command := start(t, "kill")
		command.says("started")
		command.awaitSilence()
	})
	t.Run("a descendant outlives a normal end", func(t *testing.T) {
		command := start(t, "leave")
		testenv.Must(t, command.Wait())
		testenv.Shell{T: t, Dir: p.Dir, Env: p.Env}.Run("wine", "limit.exe", "-timeout", "20s", "pool", "--", "cmd", "/c", "exit")
		command.echoes()
	})
	t.Run("a long list of indexes is left unset", func(t *testing.T) {
		sh := testenv.Shell{T: t, Dir: p.Dir, Env: p.Env}
		got := sh.Run("wine", "limit.exe", "-n", "24000", "-w", "24000", "wide", "--", "cmd", "/c", "if not defined LIMIT_INDEXES echo only %LIMIT_INDEX%")
		testenv.Contains(t, got, "only 0")
	})
}

// windowsCommand copies its input to its output. It first kills its parent, or leaves the copying to a child.
const windowsCommand = `package main

import ("io"; "os"; "os/exec")

func main() {
	switch os.Args[1] {
	case "leave":
		child := exec.Command(os.Args[0], "copy")
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		if err := child.Start(); err != nil { panic(err) }
		return
	case "kill":
		os.Stdout.WriteString("started\n")
		parent, err := os.FindProcess(os.Getppid())
		if err != nil { panic(err) }
		if err := parent.Kill(); err != nil { panic(err) }
	}
	io.Copy(os.Stdout, os.Stdin)
}
`
