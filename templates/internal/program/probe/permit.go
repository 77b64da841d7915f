//go:build unix || windows

package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/semaconf/semaconf/templates/internal/pool"
	"github.com/semaconf/semaconf/templates/internal/program"
)

// permit has a peer take the only permit and be killed, and sees it come back.
func (p *prober) permit() error {
	if !p.Permits {
		return nil
	}
	permits, err := pool.Opener{Path: p.path("pool"), Size: 1, Futex: p.PoolFutex}.OpenOrCreate()
	if errors.Is(err, pool.ErrBusy) { // The folder is new, so no one can hold a lock there.
		return broken("record locks show a holder where there is none")
	} else if err != nil {
		return err
	}
	peer, err := startPeer(p.selector, "hold", p.path("pool"))
	if err != nil {
		return err
	}
	p.peer.Store(peer)
	_, err = permits.TryAcquire(1)
	if err := wantError("taking a permit that another process holds", err, pool.ErrBusy); err != nil {
		return err
	}
	p.killPeer()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if _, err = permits.Acquire(ctx, 1); errors.Is(err, context.DeadlineExceeded) {
		return broken("a permit did not come back when its holder was killed")
	} else if err != nil {
		return err
	}
	return errors.Join(permits.Close(), (pool.Opener{Path: p.path("pool"), Futex: p.PoolFutex}).Remove())
}

// holdPermit is the peer's side. It keeps the permit until it is killed or its input ends.
func holdPermit(b program.Build, path string) {
	permits, err := pool.Opener{Path: path, Futex: b.PoolFutex}.Open()
	if err == nil {
		_, err = permits.TryAcquire(1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("ok")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
