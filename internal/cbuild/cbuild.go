// Package cbuild builds and runs the probe in C, with the caller's own compiler and flags.
// It needs no Go.
package cbuild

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

	"github.com/semaconf/semaconf/internal/cformat"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/probe"
	"github.com/semaconf/semaconf/internal/text"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// A Build is the way in which the caller builds C programs.
type Build struct {
	CC []string // nil if there is no compiler for the port

	flags []string // CPPFLAGS, CFLAGS and LDFLAGS
	libs  []string // LIBS, which follow the source
}

// flagsEnv names the variables that hold a Build's flags, as they do for Autoconf.
var flagsEnv = []string{"CPPFLAGS", "CFLAGS", "LDFLAGS", "LIBS"}

// ErrUnknownTarget means that a compiler would not say what it builds for.
var ErrUnknownTarget = errors.New("cannot tell which system the C compiler builds for")

// Find reads the caller's compiler and flags, and returns them with the port that
// they build for. If target is not zero, it is an error for that to be another port.
func Find(ctx context.Context, target port.Port) (Build, port.Port, error) {
	tools := toolchain.For(cmp.Or(target, port.Host()))
	b, err := read(tools)
	if err != nil {
		return b, target, err
	}
	own, err := b.Target(ctx)
	switch {
	case err == nil && MayBe(own, tools.Port) && tools.Port.Arch == port.Any:
		return b, port.Port{OS: tools.Port.OS, Arch: own.Arch}, nil
	case err == nil && MayBe(own, tools.Port):
		return b, tools.Port, nil
	case !tools.MayHaveCC(): // The default compiler is the host's, and was not said to be this port's.
		b.CC = nil
		return b, target, nil
	case err != nil && (target != port.Port{} || tools.Compiler == ""):
		return b, tools.Port, nil // The probes will say what is wrong with this compiler.
	case err != nil:
		return b, target, fmt.Errorf("%w: %s fails: %w", ErrUnknownTarget, b, err)
	case target != port.Port{}:
		return b, target, fmt.Errorf("the target is %s, but %s builds for %s; name the target's compiler in CC or %s", target, b, own, tools.CCEnv())
	case os.Getenv(toolchain.For(own).CCEnv()) != "":
		return Find(ctx, own)
	}
	return b, own, nil
}

func read(tools toolchain.Toolchain) (b Build, err error) {
	if b.CC, err = probe.SplitCommand(tools.Compiler); err != nil {
		return b, fmt.Errorf("the C compiler %s has an %w", text.Clip(tools.Compiler, 100), err)
	}
	if b.CC == nil {
		usual := []string{"cc", "gcc", "clang"}
		found := slices.IndexFunc(usual, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
		b.CC = []string{usual[max(found, 0)]}
	}
	for i, flags := range []*[]string{&b.flags, &b.flags, &b.flags, &b.libs} {
		words, err := shellquote.Split(os.Getenv(flagsEnv[i]))
		if err != nil {
			return b, fmt.Errorf("%s: %w", flagsEnv[i], err)
		}
		*flags = append(*flags, words...)
	}
	return b, nil
}

// String names the compiler and the flags, as the caller set them.
func (b Build) String() string {
	var flags []string
	for _, name := range flagsEnv {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			flags = append(flags, name+"="+text.Shell(value))
		}
	}
	return strings.TrimSuffix("`"+strings.Join(b.CC, " ")+"` with "+strings.Join(flags, " "), " with ")
}

// Asked returns the kinds that the caller insists on, by SEMAPHORES or by a USE_ name among the flags.
func (b Build) Asked() (kinds []string) {
	kinds = slices.DeleteFunc(strings.Fields(os.Getenv("SEMAPHORES")), func(word string) bool { return word == "auto" })
	words := strings.Join(slices.Concat(b.CC, b.flags), " ")
	for _, kind := range port.Kinds {
		last := regexp.MustCompile(`.*-([DU]) ?` + cformat.Macro(kind) + `\b`).FindStringSubmatch(words)
		if last != nil && last[1] == "D" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

var targetWord = regexp.MustCompile(`\bsemaconf_(os|arch)_(\w+)`)

// Target asks the preprocessor which port b builds for, since -dumpmachine ignores
// flags such as -m32. Either half is port.Other if no known macro names it.
func (b Build) Target(ctx context.Context) (port.Port, error) {
	var source strings.Builder
	for half, conditions := range map[string]map[string]string{"os": port.CSystems, "arch": port.CProcessors} {
		for _, name := range slices.Sorted(maps.Keys(conditions)) {
			fmt.Fprintf(&source, "#if %s\nsemaconf_%s_%s\n#endif\n", conditions[name], half, name)
		}
	}
	p := port.Port{OS: port.Other, Arch: port.Other}
	w, err := b.newWorkplace()
	if err != nil {
		return p, err
	}
	defer w.close()
	// Not every compiler reads its standard input.
	if err := os.WriteFile(w.path("target.c"), []byte(source.String()), 0o600); err != nil {
		return p, err
	}
	out, err := w.run(ctx, slices.Concat(b.CC, b.flags, []string{"-w", "-E", w.path("target.c")}))
	for _, match := range targetWord.FindAllStringSubmatch(out, -1) {
		if match[1] == "os" {
			p.OS = match[2]
		} else {
			p.Arch = match[2]
		}
	}
	return p, err
}

// MayBe reports whether a compiler whose macros name own may build for p.
func MayBe(own, p port.Port) bool {
	sameOS := own.OS == p.OS || own.OS == port.Other && port.CSystems[p.OS] == "" || own.OS == "solaris" && p.OS == "illumos"
	return sameOS && (own.Arch == p.Arch || p.Arch == port.Any || own.Arch == port.Other && port.CProcessors[p.Arch] == "")
}
