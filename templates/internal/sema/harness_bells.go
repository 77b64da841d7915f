//go:build sema && sema_permits

package sema

// BellsOf returns the path of the set that belongs to the pool at path.
func BellsOf(path string) string { return poolBellPath(path) }
