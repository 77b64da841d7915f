//go:build !(linux || freebsd || netbsd || dragonfly)

package doctor

// semgetRefusal cannot tell on systems where only the C library may make the call.
func semgetRefusal() string { return "" }
