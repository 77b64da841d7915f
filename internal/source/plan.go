package source

import (
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// PoolsHaveFutex reports whether a pool's waiters may sleep on a futex. Outside Linux
// that is known only if the futex is the port's back end.
func PoolsHaveFutex(p port.Port, b port.Backend) bool { return p.HasTag("linux") || b.Via == "futex" }

// Link returns the package whose import gives the linker one of port.LinkFlags.
func Link(flag string) port.Package {
	return port.Package{Dir: Templates + "/sys/cgo/" + strings.TrimPrefix(strings.TrimPrefix(flag, "-l"), "-"), As: "_"}
}
