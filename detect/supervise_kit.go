//go:build semaconf_kit

package detect

import (
	"context"
	"time"
)

// Supervise runs a probe that is already built. Only kits have it.
func Supervise(ctx context.Context, r Result, command []string, timeout time.Duration) Result {
	return job{Result: r, command: command, timeout: timeout}.supervise(ctx)
}
