//go:build linux

package c

import (
	"os"
	"strings"
	"testing"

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
				if got := p.Run(shell, "-c", `. "./my answer"; echo $SEMAPHORE_KIND $SEMAPHORE_EVIDENCE $SEMAPHORE_CPPFLAGS`); got != "sysv probed -DUSE_SYSV_SEMAPHORES=1\n" {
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
