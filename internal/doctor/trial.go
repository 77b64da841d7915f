package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/probe"
)

// A jail or a system call filter can refuse System V semaphores whatever the
// limits say. So doctor looks up a key, which makes nothing. It does that in a
// second process, because some filters kill the caller.

const trialArg = "_semget"

// ServeTrial makes the call and exits, if args are those of such a process.
func ServeTrial(args []string) {
	if len(args) == 1 && args[0] == trialArg {
		fmt.Println(semgetRefusal())
		os.Exit(0)
	}
}

// trySemget returns the name of the error or signal that refuses semget, if any does.
func (m machine) trySemget() string {
	if len(m.self) == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, m.self[0], append(slices.Clone(m.self[1:]), trialArg)...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) && probe.FatalSignal(err, string(exit.Stderr)) == "SIGSYS" {
		return "SIGSYS"
	}
	return strings.TrimSpace(string(out))
}

// A refusal is a system with no System V semaphores to give.
type refusal string

func (r refusal) limits(int64) []Limit {
	return []Limit{{Name: "a working semget (it gives " + string(r) + ")", Needed: 1}}
}

func (refusal) remedy(int64) []string {
	return []string{"# allow System V IPC in this kernel, jail or system call filter, or use another kind"}
}
