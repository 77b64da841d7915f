package doctor

import (
	"fmt"
	"os"
	"testing"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

func TestDescriptorsWhereDevFDIsFixed(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		used := func() int64 {
			r, err := readDescriptors(0)
			testenv.Must(t, err)
			return r.limits(1)[0].Used
		}
		testenv.Mount(t, "/dev", 0, "")
		for i := range 64 {
			testenv.Write(t, fmt.Sprint("/dev/fd/", i), "")
		}
		before := used()
		for range 5 {
			file, err := os.Open("/dev/fd/0")
			testenv.Must(t, err)
			t.Cleanup(func() { _ = file.Close() })
		}
		if after := used(); after != before+5 {
			t.Errorf("5 more descriptors took the count from %d to %d", before, after)
		}
	})
}

func TestDescriptorsOnNetBSD(t *testing.T) {
	m := machine{port: port.Port{OS: "netbsd", Arch: "amd64"}}
	for kind, want := range map[string]int64{port.Unnamed: 0, port.Named: 1, port.SysV: 0} {
		if got := m.descriptorsEach(kind); got != want {
			t.Errorf("each %s semaphore is charged %d descriptors, want %d", kind, got, want)
		}
	}
}
