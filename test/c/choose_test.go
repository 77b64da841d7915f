//go:build linux

package c

import (
	"os"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestChooseScript(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"dash", "bash"} {
		t.Run(shell, func(t *testing.T) {
			probing(t, func(t *testing.T, p project) {
				p.copyFolder("my folder")
				p = p.with(pathWithout("go", "semaconf"), "CFLAGS=-MMD '-DWORDS=a b'")
				choose := []string{testenv.Need(t, shell), "my folder/choose.sh", "-o", "my answer"}
				before := p.files()

				p.with(testenv.Preload(t, testenv.MacSemInit)).Run(choose...)
				if got := p.Run(shell, "-c", `. "./my answer"; echo $SEMAPHORE_KIND $SEMAPHORE_EVIDENCE $SEMAPHORE_CPPFLAGS`); got != "sysv probed -DUSE_SYSV_SEMAPHORES=1 -Imy answer-config\n" {
					t.Errorf("the answer is %q", got)
				}
				if said := p.Want(0, choose...).Stderr; said != "" || !strings.Contains(p.read("my answer"), "sysv") {
					t.Errorf("a firm answer was not kept: %s", said)
				}

				// A failure takes the earlier answer away too.
				testenv.Contains(t, p.with("CFLAGS=-fbogus").Want(1, choose...).Stderr, "-fbogus", "cannot build")
				testenv.WantFiles(t, p.Dir, before)
				if entries, _ := os.ReadDir(p.Dir); len(entries) != 1 {
					t.Errorf("the script left a folder among %v", entries)
				}
			})
		})
	}
}

// No utility's failure may leave the earlier answer standing.
func TestChooseScriptWithAFailingUtility(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.copyFolder("semaphores")
		choose := strings.Fields("sh semaphores/choose.sh -o semaphores.env")
		for _, utility := range strings.Fields("cksum cat tr sed mv mkdir") {
			p.write(utility+"/"+utility, "#!/bin/sh\nexit 1\n")
			broken := p.with("PATH=" + p.path(utility) + ":" + os.Getenv("PATH"))
			if utility == "cksum" {
				broken.with("SEMAPHORES=named").Run(choose...)
			} else {
				p.write("semaphores.env", "SEMAPHORE_KIND=named\n")
			}
			if broken.with("SEMAPHORES=sysv").Try(choose...).Status == 0 {
				testenv.Contains(t, p.read("semaphores.env"), "KIND=sysv")
				testenv.Contains(t, p.read("semaphores-config/semaphores_config.h"), useSysV)
			} else if _, err := os.Stat(p.path("semaphores.env")); err == nil {
				t.Errorf("with no %s, the earlier answer is still there", utility)
			}
		}
	})
}

// The compiler kills the first run. The second has a tr that takes no range, as Solaris's does not.
func TestChooseScriptClearsUpAfterAKill(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.copyFolder("semaphores")
		p.Try("sh", "-c", `exec sh semaphores/choose.sh sh -c "kill -9 $$"`)
		testenv.Contains(t, p.Run("ls"), "conftest-semaphores")
		p.write("bin/tr", "#!/bin/sh\nexec "+testenv.Need(t, "tr")+` "$1" "$(printf %s "$2" | sed 's/-/\\-/g')" "$3"`)
		testenv.Contains(t, p.with("PATH="+p.path("bin")+":"+os.Getenv("PATH")).Run("sh", "semaphores/choose.sh"), "KIND=unnamed")
		if left := p.Run("ls"); strings.Contains(left, "conftest") {
			t.Errorf("the folder still has %s", left)
		}
	})
}

func TestACheckoutWithCarriageReturns(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		testenv.Need(t, "git")
		p.copyFolder("semaphores")
		p.Run("sh", "-c", "git init -q && git add . && rm -r semaphores && git -c core.autocrlf=true checkout -q .")
		testenv.Contains(t, p.read("semaphores/probe.c"), "\r\n")
		testenv.Contains(t, p.Run("sh", "semaphores/choose.sh"), "KIND=unnamed")
		p.semaconf(0, "check ./...")

		p.write("semaphores/choose.sh", strings.ReplaceAll(p.read("semaphores/choose.sh"), "\n", "\r\n"))
		o := p.semaconf(1, "check ./...")
		testenv.Contains(t, o.Stdout+o.Stderr, "stale: choose.sh")
	})
}

func TestAFileSeesTheBuildsKindOrFails(t *testing.T) {
	probing(t, func(t *testing.T, p project) {
		p.copyFolder("semaphores")
		p.with("SEMAPHORES=sysv").Run("sh", "semaphores/choose.sh", "-o", "semaphores.env")
		p.write("app.c", "#include \"semaphores.h\"\n")
		compile := func(status int, flags string) testenv.Outcome {
			return p.Want(status, strings.Fields("cc -E -dM -Isemaphores app.c "+flags)...)
		}
		testenv.Contains(t, compile(0, "-Isemaphores-config").Stdout, useSysV, "#define SEMAPHORE_LIBS \"\"")
		testenv.Contains(t, compile(1, "").Stderr, "semaphores_config.h")
		testenv.Contains(t, compile(1, "-DUSE_NAMED_POSIX_SEMAPHORES").Stderr, "semaphores_config.h")
		testenv.Contains(t, compile(1, "-Isemaphores-config -DUSE_NAMED_POSIX_SEMAPHORES").Stderr, "USE_NAMED_POSIX_SEMAPHORES and USE_SYSV_SEMAPHORES")

		p.write("table/semaphores.h", p.semaconf(0, "table --target all --format header").Stdout)
		for i, one := range port.Kinds {
			for _, other := range port.Kinds[:i] {
				both := " -DSEMACONF_NO_CONFIG -D" + cformat.Macro(one) + " -D" + cformat.Macro(other)
				testenv.Contains(t, compile(1, both).Stderr, cformat.Macro(one), cformat.Macro(other), "are both defined")
				testenv.Contains(t, compile(1, "-iquote table"+both).Stderr, "table/semaphores.h", cformat.Macro(one), cformat.Macro(other), "are both defined")
			}
		}
	})
}
