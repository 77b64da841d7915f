package app

import (
	"fmt"

	"github.com/semaconf/semaconf/internal/doctor"
	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/settings"
)

// Doctor says whether a set fits on this machine.
func (a *App) Doctor(req doctor.Request, asJSON bool) (err error) {
	if req.Kind != "" {
		if req.Kind, err = settings.ParseKind(req.Kind); err != nil {
			return fmt.Errorf("--kind: %w", err)
		}
	} else {
		s, l, err := a.loadAsGenerated()
		if err != nil {
			return err
		}
		req.Default = plan.Choose(port.Host(), s, l).Backend.Kind
	}
	fits, err := doctor.Show(a.Console, req, asJSON)
	if err == nil && !fits {
		return &No{} // the report has said why
	}
	return err
}
