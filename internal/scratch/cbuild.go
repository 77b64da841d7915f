package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// A CBuild is the way in which the caller builds C programs.
type CBuild struct {
	Dir     string   // where the compiler runs, which relative paths start from
	CC      []string // nil if there is no compiler for the port
	Compile []string // CPPFLAGS and CFLAGS
	Link    []string // LDFLAGS and LIBS
}

// cFlagsEnv names the variables that hold a CBuild's flags, as they do for Autoconf.
var cFlagsEnv = []string{"CPPFLAGS", "CFLAGS", "LDFLAGS", "LIBS"}

// ErrUnknownTarget means that a compiler could not be matched with a port.
var ErrUnknownTarget = errors.New("cannot tell which port the C compiler builds for")

// FindCBuild reads the caller's compiler and flags, and returns them with the port that
// they build for. If target is not zero, it is an error for that to be another port.
func FindCBuild(ctx context.Context, target port.Port) (CBuild, port.Port, error) {
	tools := toolchain.For(cmp.Or(target, port.Host()))
	b, err := readCBuild(ctx, tools)
	if err != nil {
		return b, target, err
	}
	own, err := b.target(ctx)
	named := tools.Compiler != ""
	switch {
	case err == nil && mayBe(own, tools.Port):
		return b, tools.Port, nil
	case !tools.MayHaveCC(): // The default compiler is the host's, and was not said to be this port's.
		b.CC = nil
		return b, target, nil
	case err != nil && (target != port.Port{} || !named):
		return b, tools.Port, nil // If the probes need this compiler, they will say what is wrong with it.
	case err != nil:
		return b, target, fmt.Errorf("%w: %s fails: %w", ErrUnknownTarget, b, err)
	case target != port.Port{}:
		return b, target, fmt.Errorf("the target is %s, but %s builds for %s; name the target's compiler in CC or %s", target, b, describe(own), tools.CCEnv())
	case !own.IsKnown():
		return b, target, fmt.Errorf("%w: %s builds for %s", ErrUnknownTarget, b, describe(own))
	case os.Getenv(toolchain.For(own).CCEnv()) != "":
		return FindCBuild(ctx, own)
	}
	return b, own, nil
}

func readCBuild(ctx context.Context, tools toolchain.Toolchain) (b CBuild, err error) {
	if b.Dir, err = os.Getwd(); err != nil {
		return b, err
	}
	if b.CC, err = probe.SplitCommand(tools.Compiler); err != nil {
		return b, fmt.Errorf("the C compiler %s has an %w", text.Clip(tools.Compiler, 100), err)
	} else if b.CC == nil {
		b.CC = defaultCC(exec.CommandContext(ctx, "go", "env", "CC"))
	}
	for i, flags := range []*[]string{&b.Compile, &b.Compile, &b.Link, &b.Link} {
		words, err := shellquote.Split(os.Getenv(cFlagsEnv[i]))
		if err != nil {
			return b, fmt.Errorf("%s: %w", cFlagsEnv[i], err)
		}
		*flags = append(*flags, withoutDependencyFlags(words)...)
	}
	return b, nil
}

// defaultCC returns the compiler that goEnv prints, or the usual one if there is no Go to ask.
func defaultCC(goEnv *exec.Cmd) []string {
	out, _ := goEnv.Output()
	if cc, _ := probe.SplitCommand(string(out)); cc != nil {
		return cc
	}
	return []string{"cc"}
}

// withoutDependencyFlags drops -MD and its kin, which would only leave files in the caller's folder.
func withoutDependencyFlags(flags []string) (kept []string) {
	for i, flag := range flags {
		if !strings.HasPrefix(flag, "-M") && (i == 0 || !slices.Contains([]string{"-MF", "-MT", "-MQ"}, flags[i-1])) {
			kept = append(kept, flag)
		}
	}
	return kept
}

// hasFlags reports whether b is more than a compiler.
func (b CBuild) hasFlags() bool { return len(b.Compile)+len(b.Link) > 0 }

// String names the compiler and the flags, as the caller set them.
func (b CBuild) String() string {
	var flags []string
	for _, name := range cFlagsEnv {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			flags = append(flags, name+"="+text.Shell(value))
		}
	}
	return strings.TrimSuffix("`"+strings.Join(b.CC, " ")+"` with "+strings.Join(flags, " "), " with ")
}

var targetMark = regexp.MustCompile(`\bsemaconf_(os|arch)_(\w+)`)

// target asks the preprocessor which port b builds for, since -dumpmachine ignores
// flags such as -m32. Either half is empty if no port has it.
func (b CBuild) target(ctx context.Context) (p port.Port, err error) {
	var source strings.Builder
	for half, conditions := range map[string]map[string]string{"os": port.CSystems, "arch": port.CProcessors} {
		for _, name := range slices.Sorted(maps.Keys(conditions)) {
			fmt.Fprintf(&source, "#if %s\nsemaconf_%s_%s\n#endif\n", conditions[name], half, name)
		}
	}
	// Not every compiler reads its standard input.
	f, err := os.CreateTemp("", "semaconf-*.c")
	if err != nil {
		return p, err
	}
	defer func() { _ = os.Remove(f.Name()) }() // A temporary file that stays does no harm.
	if _, err := f.WriteString(source.String()); errors.Join(err, f.Close()) != nil {
		return p, fmt.Errorf("cannot write %s", f.Name())
	}
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.CC[0], slices.Concat(b.CC[1:], b.Compile, []string{"-w", "-E", f.Name()})...)
	probe.OwnGroup(cmd)
	out, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && len(exit.Stderr) > 0 {
		return p, errors.New(text.Clip(string(exit.Stderr), 500))
	}
	for _, mark := range targetMark.FindAllStringSubmatch(string(out), -1) {
		if mark[1] == "os" {
			p.OS = mark[2]
		} else {
			p.Arch = mark[2]
		}
	}
	return p, err
}

// mayBe reports whether a compiler whose macros name own may build for p.
func mayBe(own, p port.Port) bool {
	sameOS := own.OS == p.OS || own.OS == "" && port.CSystems[p.OS] == "" || own.OS == "solaris" && p.OS == "illumos"
	return sameOS && (own.Arch == p.Arch || own.Arch == "" && port.CProcessors[p.Arch] == "")
}

func describe(own port.Port) string {
	switch {
	case own.OS == "":
		return "a system that Go has no port for"
	case own.Arch == "":
		return own.OS + " on a processor that Go has no port for"
	}
	return own.String()
}
