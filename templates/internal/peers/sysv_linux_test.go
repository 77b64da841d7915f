//go:build sema_peer

package peers

import (
	"fmt"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sema"
	"github.com/semaconf/semaconf/templates/internal/sematest"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
)

var calls, dialect = sysvsem.Direct{}, sysvsem.Native()

// The ID has its top bit set, so that the key is negative to C.
const keyID = 0xe7

func keyOf(t *testing.T, p *place) uint32 {
	key, err := sema.SysVKey(p.name, keyID)
	sematest.Must(t, err)
	return key
}

func removeSysVSet(key uint32) {
	if id, errno := calls.Get(int32(key), 0, 0); errno == 0 {
		_, _ = calls.Control(id, 0, dialect.Remove, nil) // A test that needs this to work sees if it has not.
	}
}

// The place is the second semaphore of a set of two, so that the index matters.
func init() {
	newSysVPlace = func(t *testing.T) *place {
		p := &place{name: newZeroFile(t)}
		key := keyOf(t, p)
		p.open = func() (*sema.External, error) { return sema.OpenSysV(key, 1) }
		p.create = func(value int) (*sema.External, error) {
			if _, errno := calls.Get(int32(key), 2, dialect.Create|dialect.Excl|0o600); errno != 0 {
				return nil, errno
			}
			t.Cleanup(func() { removeSysVSet(key) })
			e, err := p.open()
			for i := 0; i < value && err == nil; i++ {
				err = e.Post()
			}
			return e, err
		}
		return p
	}
}

func init() {
	adoptPeersSet = func(t *testing.T, p *place) {
		key := keyOf(t, p)
		t.Cleanup(func() { removeSysVSet(key) })
	}
}

func TestPeerKey(t *testing.T) {
	p := newPlace(t, "sysv")
	c := startPeer(t, "SEMA_PEER", "sysv", p.name, "create")
	adoptPeersSet(t, p)
	if got := fmt.Sprint(keyOf(t, p)); got != c.greeting {
		t.Errorf("SysVKey gives %s, and ftok %s", got, c.greeting)
	}
}
