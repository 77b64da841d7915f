//go:build (amd64 || arm64) && cgo && sema_faults

package file_test

import (
	"fmt"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/futex"
	"github.com/semaconf/semaconf/templates/internal/posixnamed"
	"github.com/semaconf/semaconf/templates/internal/posixunnamed"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cnamed"
	"github.com/semaconf/semaconf/templates/internal/sys/cgo/csysv"
	"github.com/semaconf/semaconf/templates/internal/sys/cgo/cunnamed"
	"github.com/semaconf/semaconf/templates/internal/sys/sysfutex"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
	"github.com/semaconf/semaconf/templates/internal/sysv"
)

// These are as fixed as the header. The test has a tag because it needs glibc and a C compiler.
func TestFormat1Layouts(t *testing.T) {
	for backend, want := range map[set.Backend]string{
		futex.Backend{Calls: sysfutex.Calls{}}:        "unnamed futex linux le 128",
		posixunnamed.Backend{Calls: cunnamed.Calls{}}: "unnamed glibc 64-bit linux le 128",
		posixnamed.Backend{Calls: cnamed.Calls{}}:     "named glibc 64-bit linux le 0",
		sysv.Backend{Calls: sysvsem.Direct{}}:         "sysv linux le 0",
		sysv.Backend{Calls: csysv.Calls{}}:            "sysv linux le 0",
	} {
		s := set.New(backend, "", base.Config{})
		if got := fmt.Sprint(s.ABI, " ", s.Offset(1)-file.HeaderSize); got != want {
			t.Errorf("the ABI and slot size of %#v are %q, want %q", backend, got, want)
		}
	}
}
