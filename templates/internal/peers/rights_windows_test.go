//go:build sema_peer

package peers

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/sematest"
)

func TestPeerGrantsOnlyWaitAndPost(t *testing.T) {
	p := newPlace(t, "named")
	c := startPeer(t, "SEMA_PEER", "named", p.name, "narrow")
	e := p.mustOpen(t)
	_, err := e.Value()
	sematest.WantErr(t, "Value", err, fs.ErrPermission)
	sematest.Must(t, errors.Join(e.Post(), c.do("try", 9, 1), c.do("post", 2, 2), e.Wait(sematest.Context(t))))
	if taken, err := e.TryWait(); !taken || err != nil {
		t.Errorf("TryWait() = %v, %v, with a count of 1", taken, err)
	}
}
