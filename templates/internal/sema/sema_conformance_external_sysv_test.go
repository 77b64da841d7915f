//go:build unix

package sema

import (
	"io/fs"
	"math"
	"testing"

	semextsysv "github.com/semaconf/semaconf/templates/internal/external/extsysv"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// The ID has its top bit set, so that the key is negative to C.
const semKeyID = 0xe7

func semKeyOf(t *testing.T, p *semPlace) uint32 {
	key, err := SysVKey(p.name, semKeyID)
	sematest.Must(t, err)
	return key
}

func removeSemSysVSet(key uint32) {
	calls := any(semSysV).(semextsysv.Route).Calls
	if id, errno := calls.Get(int32(key), 0, 0); errno == 0 {
		_, _ = calls.Control(id, 0, calls.Dialect().Remove, nil) // A test that needs this to work sees if it has not.
	}
}

// The place is the second semaphore of a set of two, so that the index matters.
func init() {
	route, ok := any(semSysV).(semextsysv.Route)
	if !ok {
		return
	}
	dialect := route.Calls.Dialect()
	newSemSysVPlace = func(t *testing.T) *semPlace {
		p := &semPlace{name: newSemZeroFile(t), max: math.MaxInt16, unmap: func() {}}
		key := semKeyOf(t, p)
		p.open = func() (*External, error) { return OpenSysV(key, 1) }
		p.create = func(value int) (*External, error) {
			if _, errno := route.Calls.Get(int32(key), 2, dialect.Create|dialect.Excl|0o600); errno != 0 {
				return nil, errno
			}
			t.Cleanup(func() { removeSemSysVSet(key) })
			e, err := p.open()
			for i := 0; i < value && err == nil; i++ {
				err = e.Post()
			}
			return e, err
		}
		return p
	}
}

func TestSemaExternalSysVRemoved(t *testing.T) {
	forSemKinds(t, "sysv", func(t *testing.T, _ string, p *semPlace) {
		e, ctx := p.mustCreate(t, 0), sematest.Context(t)
		done := semWantBlocked(t, func() error { return e.Wait(ctx) })
		removeSemSysVSet(semKeyOf(t, p))
		sematest.WantErr(t, "Wait during removal", <-done, ErrRemoved)
		semWantFromEveryCall(t, e, ErrRemoved)
		sematest.Must(t, e.Close())
	})
}

func TestSemaExternalSysVBadArguments(t *testing.T) {
	forSemKinds(t, "sysv", func(t *testing.T, _ string, p *semPlace) {
		_, err := p.open()
		sematest.WantErr(t, "a key with no set", err, fs.ErrNotExist)
		_, err = OpenSysV(0, 0)
		sematest.WantErr(t, "IPC_PRIVATE", err, fs.ErrInvalid)
		_, err = SysVKey(p.name+".missing", 1)
		sematest.WantErr(t, "the key of no file", err, fs.ErrNotExist)
		p.mustCreate(t, 0)
		for _, index := range []int{-1, 2, 1 << 16, -1 << 16} {
			_, err = OpenSysV(semKeyOf(t, p), index)
			sematest.WantErr(t, "an index outside the set", err, fs.ErrInvalid)
		}
	})
}
