//go:build sema && sema_permits

package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/semaconf/semaconf/templates/internal/sema"
)

// permit has a peer take the only permit and be killed, and sees it come back.
func (p *prober) permit() error {
	pool, err := sema.OpenOrCreatePool(p.path("pool"), sema.PoolConfig{})
	if err != nil {
		return err
	}
	peer, err := startPeer(p.selector, "hold", p.path("pool"))
	if err != nil {
		return err
	}
	p.peer.Store(peer)
	_, err = pool.TryAcquire()
	if err := wantError("taking a permit that another process holds", err, sema.ErrBusy); err != nil {
		return err
	}
	p.killPeer()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if _, err = pool.Acquire(ctx); errors.Is(err, context.DeadlineExceeded) {
		return broken("a permit did not come back when its holder was killed")
	} else if err != nil {
		return err
	}
	return errors.Join(pool.Close(), sema.RemovePool(p.path("pool")))
}

// holdPermit is the peer's side. It keeps the permit until it is killed or its input ends.
func holdPermit(path string) {
	pool, err := sema.OpenPool(path)
	if err == nil {
		_, err = pool.TryAcquire()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("ok")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
