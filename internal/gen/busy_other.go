//go:build !windows

package gen

// whileBusy tries once, because only on Windows does an open file resist a rename or a delete.
func whileBusy(try func() error) error { return try() }
