package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/detect"
	"github.com/semaconf/semaconf/internal/lock"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/results"
	"github.com/semaconf/semaconf/internal/settings"
	"github.com/semaconf/semaconf/internal/userfile"
)

// ImportOptions are the flags of "import".
type ImportOptions struct {
	Emulated bool
	Replace  bool
}

// Import merges result files into the lock: all of them, or none.
func (a *App) Import(ctx context.Context, files []string, o ImportOptions) error {
	s, err := settings.Load(a.Dir)
	if err != nil {
		return err
	}
	var claims []lock.Claim
	var errs []error
	for _, file := range files {
		read, err := readResults(file, s)
		errs = append(errs, err)
		for _, r := range read {
			r.Emulated = r.Emulated || o.Emulated
			claims = append(claims, lock.Claim{Result: r, File: file})
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("nothing was imported:\n%w", err)
	}
	return a.updateLock(ctx, func(l *lock.Lock) error {
		taken, conflicts := l.Merge(claims, o.Replace)
		if len(conflicts) > 0 {
			return no("nothing was imported, as these results conflict:\n    %s\nLeave out the file from the machine that is not typical of its port. To overrule the lock, pass --replace.",
				strings.Join(conflicts, "\n    "))
		}
		for _, c := range claims {
			outcome := "recorded"
			if c.Emulated {
				outcome += " as emulated"
			}
			if !c.Verdict.Conclusive() {
				outcome = "not recorded, as it is inconclusive"
			} else if !slices.ContainsFunc(taken, func(t lock.Claim) bool {
				return results.Compare(t.Result, c.Result) == 0 && (c.Emulated == t.Emulated || t.Emulated)
			}) {
				outcome = "not recorded, as a real machine's result outranks it"
			}
			a.Console.Printf("%s on %s: %s; %s\n", results.Backend(c.Result), c.Target, a.Console.Paint(string(c.Verdict)), outcome)
		}
		return nil
	})
}

func readResults(file string, s *settings.Settings) ([]detect.Result, error) {
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return nil, err
		}
		defer func() { _ = in.Close() }() // it was only read
	}
	content, err := userfile.ReadFrom(in, file)
	if err != nil {
		return nil, err
	}
	read, err := results.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, r := range read {
		if p, _ := port.Parse(r.Target); !slices.Contains(s.Ports, p) {
			return nil, fmt.Errorf("%s: %s is not a known port; to add it, give it an entry in %s", file, p, settings.FileName)
		}
	}
	return read, nil
}
