//go:build linux && wide

package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
)

func TestWideLimitOnADeletedPool(t *testing.T)   { limiting(t, outlastsItsFile(`rm "$0"`)) }
func TestWideLimitOnATruncatedPool(t *testing.T) { limiting(t, outlastsItsFile(`exec 9>"$0"`)) }

// outlastsItsFile returns a test in which a line of shell harms the file of a pool that is in use.
func outlastsItsFile(harm string) func(*testing.T, limiter) {
	return func(_ *testing.T, l limiter) {
		holder := l.hold("")
		holder.says("0 of 0")
		waiter := l.start("", "exit 0")
		l.awaitWaiters(1)
		l.Run("sh", "-c", harm, l.pool)
		l.limit(124, "-try", "true")
		waiter.wantStatus(125)

		late := l.hold("")
		late.saysThatItWaits()
		holder.finish()
		late.says("0 of 0")
		l.wantHeld()
	}
}

func (j job) saysThatItWaits() {
	j.t.Helper()
	testenv.Must(j.t, j.out.SetReadDeadline(time.Now().Add(30*time.Second)))
	if got, err := j.lines.ReadString('\n'); !strings.HasPrefix(got, "limit: waiting: ") {
		j.t.Fatalf("limit says %q (%v), want that it waits", got, err)
	}
}

func TestWideLimitGivesUpOnAFlock(t *testing.T) {
	limiting(t, func(t *testing.T, l limiter) {
		for range 2 { // The file is empty at first, and then a pool.
			holder := startJob(t, l.Command(testenv.Need(t, "flock"), l.pool, "sh", "-c", "echo locked; exec cat"))
			holder.says("locked")
			patient := l.hold("")
			l.limit(124, "-try", "true")
			l.limit(124, "-timeout 100ms", "true")
			holder.finish()
			testenv.Must(t, patient.out.SetReadDeadline(time.Now().Add(30*time.Second)))
			for line := ""; line != "0 of 0\n"; { // It may first say that it waits.
				var err error
				line, err = patient.lines.ReadString('\n')
				testenv.Must(t, err)
			}
			patient.finish()
		}
	})
}

// limitVariant builds examples/limit with one file of the generated package added or replaced.
func limitVariant(t *testing.T, variant, name, content string) string {
	return buildOnce(t, "limit-"+variant, "limit", func(path string) {
		overlay, err := json.Marshal(map[string]map[string]string{
			"Replace": {filepath.Join(testenv.Root(), "generated", name): testenv.Write(t, path+".go", content)},
		})
		testenv.Must(t, err)
		testenv.Shell{T: t, Dir: testenv.Root()}.Run("go", "build", "-tags", "sema_fcntl",
			"-overlay", testenv.Write(t, path+".json", string(overlay)), "-o", path, "./examples/limit")
	})
}

func TestWideLimitOnOtherKindsOfPool(t *testing.T) {
	t.Parallel()
	_, polling, _ := strings.Cut(testenv.Read(t, "../../generated/sema_pool_poll.go"), "\npackage ")
	for variant, file := range map[string]struct{ name, content string }{
		"fcntl":   {"internal/file/variant_fcntl.go", testenv.Read(t, "../../templates/internal/file/variant_fcntl.go")},
		"polling": {"sema_pool_futex.go", "package " + polling},
	} {
		for name, body := range map[string]func(*testing.T, limiter){
			"descriptors": outlastsClosedDescriptors,
			"daemon":      daemonKeepsThePermitUnlessClosed,
			"killed":      killedWhileItWaits,
			"stopped":     stoppedWhileItWaits,
			"deleted":     outlastsItsFile(`rm "$0"`),
			"truncated":   outlastsItsFile(`exec 9>"$0"`),
		} {
			t.Run(variant+"/"+name, func(t *testing.T) {
				limiting(t, func(t *testing.T, l limiter) {
					l.program = limitVariant(t, variant, file.name, file.content)
					l.hasProcessLocks = variant == "fcntl"
					body(t, l)
				})
			})
		}
	}
}
