package sema

// A Platform is one row of the defaults table: what this package uses on a
// port, and why.
type Platform struct {
	Target   string // GOOS/GOARCH
	Kind     string // as the constant Kind, in a build for Target
	Via      string // as the constant Via
	Cgo      bool   // the back end needs cgo
	Evidence string // "probed", "emulated" or "assumed"
	Costs    string // what the probe measured, if one has run
	Reason   string
}
