//go:build sema && sema_interop && sema_peer

package sema

import (
	"fmt"
	"testing"
)

func init() {
	adoptPeersSet = func(t *testing.T, p *semPlace) {
		key := semKeyOf(t, p)
		t.Cleanup(func() { removeSemSysVSet(key) })
	}
}

func TestPeerKey(t *testing.T) {
	p := newSemPlace(t, "sysv")
	c := startPeer(t, "SEMA_PEER", "sysv", p.name, "create")
	adoptPeersSet(t, p)
	if got := fmt.Sprint(semKeyOf(t, p)); got != c.greeting {
		t.Errorf("SysVKey gives %s, and ftok %s", got, c.greeting)
	}
}
