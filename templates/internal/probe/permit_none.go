//go:build sema && !sema_permits

package probe

// When the plan has no permits there is no pool to probe.

func (*prober) permit() error { return nil }
func holdPermit(string)       {}
