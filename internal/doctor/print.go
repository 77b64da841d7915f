package doctor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/text"
)

// Text returns the report for people.
func (r Report) Text() string {
	var b strings.Builder
	if r.Need > 0 {
		verdict := "fits"
		if !r.Fits {
			verdict = "does not fit"
		}
		fmt.Fprintf(&b, "A set of %s %s on this machine (%s).\n\n", text.Count(r.Need, r.Kind+" semaphore"), verdict, r.Target)
	}
	for i, o := range append([]Outlook{r.Outlook}, r.Others...) {
		if i > 0 {
			b.WriteString("\n")
		}
		b.WriteString(o.text(r.Need > 0 || o.Headroom == 0))
	}
	if len(r.Commands) > 0 {
		fmt.Fprintf(&b, "\nTo make room, as root:\n    %s\n", strings.Join(r.Commands, "\n    "))
	}
	for _, warning := range r.Warnings {
		b.WriteString("\n" + text.Wrap("", "Note: "+warning))
	}
	return text.Lines(b.String())
}

func (o Outlook) text(withNeeded bool) string {
	heading := fmt.Sprintf("%s: headroom for %s", o.Kind, text.Count(o.Headroom, "semaphore"))
	if o.Headroom == maxLen {
		heading += ", the most that a set holds"
	}
	if len(o.Limits) == 0 {
		return heading + "\n"
	}
	rows := [][]string{{"  ", "LIMIT", "VALUE", "IN USE"}}
	if withNeeded {
		rows[0] = append(rows[0], "NEEDED")
	}
	for _, l := range o.Limits {
		row := []string{"", l.Name, strconv.FormatInt(l.Value, 10), strconv.FormatInt(l.Used, 10)}
		if withNeeded {
			row = append(row, strconv.FormatInt(l.Needed, 10))
		}
		if l.short() {
			row = append(row, "too low")
		}
		rows = append(rows, row)
	}
	return heading + "\n" + text.Columns(rows)
}
