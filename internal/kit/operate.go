package kit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// otherBackend is the exit status with which an operator program says that a
// set was made by some other back end than its own.
const otherBackend = 3

// operate carries out an action of templates/internal/operator on each path.
// That program is built from the templates, so a set is opened and removed by the
// same code that programs use on it.
func operate(ctx context.Context, host Host, action string, paths []string) error {
	commands, done, err := host.Programs(ctx, "operator")
	if err != nil {
		return fmt.Errorf("%w\nOn a machine without Go, use a kit, which has this command built in", err)
	}
	defer done()
	var tries [][]string
	for _, b := range port.Host().Backends() {
		if commands[b] != nil {
			tries = append(tries, slices.Concat(commands[b], []string{action, "own"}))
		}
	}
	// If no back end here claims the set, the first does what it can from the header.
	tries = append(tries, slices.Concat(tries[0][:len(tries[0])-1], []string{"any"}))
	var errs []error
	for _, path := range paths {
		out, err := firstToClaim(ctx, tries, path)
		if action != "json" {
			out = text.Lines(out)
		}
		host.Printf("%s", out)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func firstToClaim(ctx context.Context, tries [][]string, path string) (string, error) {
	for _, words := range tries {
		out, err := exec.CommandContext(ctx, words[0], append(slices.Clone(words[1:]), path)...).Output()
		var exit *exec.ExitError
		if !errors.As(err, &exit) {
			return string(out), err
		} else if exit.ExitCode() != otherBackend {
			return "", errors.New(cmp.Or(strings.TrimSpace(string(exit.Stderr)), path+": "+err.Error()))
		}
	}
	return "", fmt.Errorf("%s: no back end could read it", path)
}
