package kit

import (
	"context"
	"errors"
	"flag"
	"strings"

	"github.com/semaconf/semaconf/internal/doctor"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

// Doctor is the doctor command.
var Doctor = Command{
	Use:   "doctor",
	Short: "Say whether N semaphores fit on this machine, and how to make them",
	Long: `Doctor reads this machine's limits and their current use. If a set does not fit,
it prints the values needed and the command that sets them. With no --need it
reports the headroom. With --dir it also tries a futex wake-up on a file in that
folder, if the kind is unnamed. It leaves nothing changed.`,
	Example: "  semaconf doctor\n  semaconf doctor --need 174 --kind sysv",
	Declare: declareDoctor,
}

func declareDoctor(flags *flag.FlagSet) func(context.Context, Host, []string) error {
	var req doctor.Request
	flags.IntVar(&req.Need, "need", 0, "the number of semaphores in the set, `N`")
	flags.StringVar(&req.Dir, "dir", "", "the folder, `DIR`, that will hold the set's file (default for unnamed: /dev/shm)")
	flags.Func("kind", "the `KIND` of semaphore (default: the one planned for this machine)", func(word string) error {
		var ok bool
		if req.Kind, ok = port.KindNamed(word); !ok && word != "" {
			return errors.New("the kinds are " + strings.Join(port.Kinds, ", "))
		}
		return nil
	})
	asJSON := flags.Bool("json", false, "print JSON")
	return func(ctx context.Context, host Host, _ []string) error {
		if req.Kind == "" {
			plan, err := host.Planned()
			if err != nil {
				return err
			}
			req.Default = plan.Kind
		}
		if host.Self != nil {
			req.Self, _ = host.Self() // If it cannot start itself again, doctor goes by the limits alone.
		}
		req.TryWake = doctor.WakeTrial(ctx, host.Probes)
		report, err := doctor.Examine(req)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		case *asJSON:
			host.Printf("%s", text.JSON(report))
		default:
			host.Printf("%s", report.Text())
		}
		if !report.Fits && req.Need > 0 {
			return No("")
		}
		return nil
	}
}
