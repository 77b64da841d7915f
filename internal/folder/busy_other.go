//go:build !windows

package folder

// whileBusy tries once, because only on Windows does an open file resist a rename or a delete.
func whileBusy(try func() error) error { return try() }
