//go:build unix || windows

// Package operator is the program behind "semaconf inspect" and "semaconf remove".
package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/semaconf/semaconf/templates/internal/program"
)

// Main runs the operator. Its arguments are
//
//	inspect|json|remove own|any PATH
//
// With "own" it exits with status 3 if another back end made the set. With "any"
// it goes on, and does what can be done without that back end.
func Main(b program.Build, _, args []string) {
	if len(args) != 3 {
		fmt.Fprintln(os.Stderr, "this is an operator, for semaconf to run")
		os.Exit(2)
	}
	action, path := args[0], args[2]
	if args[1] == "own" && isOtherBackends(b, path) {
		os.Exit(3)
	}
	if err := run(b, action, path); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func run(b program.Build, action, path string) error {
	if action == "remove" {
		err := remove(b, path)
		if err == nil {
			fmt.Println("removed", path)
		}
		return err
	}
	d, err := describe(b, path)
	if err != nil {
		return err
	}
	if action == "json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(d)
	}
	return show(d)
}

// shown is how many semaphores the text output lists. The JSON lists them all.
const shown = 20

func show(d *description) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) } // Flush reports a failure.
	line("path\t%s", d.Path)
	line("kind\t%s, made for %q", d.Kind, d.ABI)
	line("state\t%s: %s", d.State, d.Why)
	line("owner\tuser %d", d.Owner)
	line("mode\t%s", d.Mode)
	line("created\t%s", d.Created.Format(time.RFC3339))
	if d.PoolDescription != nil {
		line("size\t%d\nheld\t%d\nwaiting\t%d (processes)\n\nPID\tHELD\tINDEXES", d.Size, len(d.Holders), d.Waiting)
		for _, holder := range holderLines(d.Holders) {
			line("%s", holder)
		}
	}
	if d.Type == "pool" {
		return w.Flush()
	}
	line("semaphores\t%d", len(d.Semaphores))
	line("\nINDEX\tCOUNT\tWAITERS\tSYSTEM NAME")
	for _, s := range d.Semaphores[:min(len(d.Semaphores), shown)] {
		line("%d\t%s\t%s\t%s", s.Index, orUnknown(s.Count), orUnknown(s.Waiters), systemName(s))
	}
	if len(d.Semaphores) > shown {
		line("... and %d more, which --json shows", len(d.Semaphores)-shown)
	}
	return w.Flush()
}

func orUnknown(n *int) string {
	if n == nil {
		return "-"
	}
	return strconv.Itoa(*n)
}

func systemName(s semaphoreDescription) string {
	switch {
	case s.ID != nil:
		return fmt.Sprintf("key %s, ID %d, number %d", s.Key, *s.ID, s.Number)
	case s.Key != "":
		return "key " + s.Key
	case s.Offset != 0:
		return fmt.Sprintf("offset %d in the file", s.Offset)
	}
	return cmp.Or(s.Name, "-")
}
