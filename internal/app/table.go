package app

import (
	"github.com/semaconf/semaconf/internal/plan"
	"github.com/semaconf/semaconf/internal/render"
	"github.com/semaconf/semaconf/internal/settings"
)

// Table prints the defaults table for the folder's settings and lock.
func (a *App) Table(format string) error {
	format, err := settings.OneOf("--format", format, "text", "markdown", "json")
	if err != nil {
		return err
	}
	s, l, err := a.loadAsGenerated()
	if err != nil {
		return err
	}
	choices, err := plan.Make(s, l)
	switch {
	case err != nil:
		return no("the settings cannot be met:\n%v", err)
	case format == "json":
		a.Console.Printf("%s", render.JSON(choices))
	case format == "markdown":
		a.Console.Printf("%s", render.Markdown(choices))
	default:
		a.Console.Printf("%s", render.Text(choices, a.Console.Paint))
	}
	return nil
}
