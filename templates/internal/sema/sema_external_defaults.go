package sema

// An externalRefusal says why an External cannot be of some kind on some ports.
type externalRefusal struct {
	kind    string // "unnamed", "named" or "sysv"
	targets string // GOOS/GOARCH, with spaces between
	why     string // the cause, and the way out
}
