//go:build !unix && !windows

package templates

import "github.com/semaconf/semaconf/internal/kit"

// Linked has nothing to return, as this system has no back end.
func Linked(bool) kit.Kit { return kit.Kit{} }
