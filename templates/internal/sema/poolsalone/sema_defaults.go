package sema

// A Platform is one row of the defaults table: how pools work on a port.
type Platform struct {
	Target   string // GOOS/GOARCH
	Kind     string // "none" if the port has no pools
	Via      string // with Kind, it names the probe that Evidence rests on
	Cgo      bool   // always false, as pools need no cgo
	Evidence string // "probed", "emulated" or "assumed"
	Costs    string // always empty
	Reason   string // how pools lock and wait there
}
