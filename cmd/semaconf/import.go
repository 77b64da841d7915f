package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/kit"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/text"
)

func importCommand(a *app) *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Merge results from other machines into semaconf.lock",
		Long: `Import reads what kits and "probe --json" print; "-" is standard input. If any
file is damaged, or any results conflict, it changes nothing.`,
		Example: "  semaconf import results/*.json && go generate",
		RunE: func(cmd *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("import needs at least one result file")
			}
			return a.importFiles(cmd.Context(), files, o)
		},
	}
	cmd.Flags().BoolVar(&o.Emulated, "emulated", false, "say that the results came from an emulator")
	cmd.Flags().BoolVar(&o.Replace, "replace", false, "let the files overrule results in semaconf.lock")
	return a.withOut(cmd, always)
}

// importOptions are the flags of "import".
type importOptions struct {
	Emulated bool
	Replace  bool
}

// importFiles merges result files into semaconf.lock: all of them, or none.
func (a *app) importFiles(ctx context.Context, files []string, o importOptions) error {
	s, err := config.LoadSettings(a.dir)
	if err != nil {
		return err
	}
	var claims []config.Claim
	var errs []error
	for _, file := range files {
		read, err := readResults(file, s)
		errs = append(errs, err)
		for _, r := range read {
			r.Emulated = r.Emulated || o.Emulated
			claims = append(claims, config.Claim{Result: r, File: file})
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("nothing was imported:\n%w", err)
	}
	var taken []config.Claim
	err = a.updateLock(ctx, func(l *config.Lock) error {
		var conflicts []string
		if taken, conflicts = l.Merge(claims, o.Replace); len(conflicts) > 0 {
			return kit.No("nothing was imported, as these results conflict:\n    %s\nLeave out the file from the machine that is not typical of its port. To overrule semaconf.lock, pass --replace.",
				strings.Join(conflicts, "\n    "))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, file := range slices.Compact(files) {
		a.reportImport(file, claims, taken, s)
	}
	return nil
}

// reportImport says what became of the claims that came from one file.
func (a *app) reportImport(file string, claims, taken []config.Claim, s *config.Settings) {
	var rows [][]string
	var lost []string
	for _, c := range claims {
		if c.File != file {
			continue
		}
		outcome, recorded := importOutcome(c, taken)
		rows = append(rows, []string{"", c.Target, c.Backend().String(), a.Paint(string(c.Verdict)), text.Fit(26, outcome)})
		if !recorded && c.Detail != kit.LeftOut {
			lost = append(lost, c.Backend().String()+" on "+c.Target)
		}
		a.warnIfContradicts(c.Result, s)
	}
	a.Printf("%s:\n%s", text.Line(file), text.Columns(rows))
	if len(lost) > 3 {
		lost = []string{text.Count(len(lost), "result")}
	}
	if len(lost) > 0 {
		a.Warnf("%s: not recorded: %s", file, strings.Join(lost, ", "))
	}
}

func importOutcome(c config.Claim, taken []config.Claim) (outcome string, recorded bool) {
	switch {
	case c.Detail == kit.LeftOut:
		return "not in that kit", false
	case !c.Verdict.Conclusive():
		return "not recorded: inconclusive", false
	case !slices.ContainsFunc(taken, func(t config.Claim) bool {
		return probe.Compare(t.Result, c.Result) == 0 && (t.Emulated || !c.Emulated)
	}):
		return "not recorded: a real machine's result outranks it", false
	}
	outcome = "recorded"
	if c.Emulated {
		outcome += " as emulated"
	}
	if source.Outdated(c.Result, false) {
		outcome += ", but outdated: it tested other code than today's"
	}
	return outcome, true
}

func readResults(file string, s *config.Settings) ([]probe.Result, error) {
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return nil, err
		}
		defer func() { _ = in.Close() }() // The file was only read.
	}
	content, err := config.ReadTextFrom(in, file)
	if err != nil {
		return nil, err
	}
	read, err := probe.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, r := range read {
		if p, _ := port.Parse(r.Target); !slices.Contains(s.Ports, p) {
			return nil, fmt.Errorf("%s: %s is not a known port; to add it, give it an entry in %s", file, p, config.SettingsName)
		}
	}
	return read, nil
}
