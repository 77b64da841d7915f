package scratch

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The go command runs a C compiler in folders of its own, and repeats link flags for each
// package. So for a CBuild it is given semaconf as its compiler, which runs the real one
// in the caller's folder, with each flag once.

// wrapperWord is the first argument when semaconf stands in for a compiler.
const wrapperWord = "--stand-in-for-cc"

// goCC returns the CC that makes the go command build as b does.
// All of b is in it, so Go's build cache keeps different builds apart.
func (b CBuild) goCC() (string, error) {
	if !b.hasFlags() && len(b.CC) == 1 && filepath.Base(b.CC[0]) == b.CC[0] {
		return b.CC[0], nil
	}
	self, selfErr := os.Executable()
	data, err := json.Marshal(b)
	return fmt.Sprintf(`"%s" %s %s`, self, wrapperWord, base64.URLEncoding.EncodeToString(data)), errors.Join(selfErr, err)
}

// ServeCC acts as a C compiler and exits, if args are what goCC asks for.
func ServeCC(args []string) {
	if len(args) < 2 || args[0] != wrapperWord {
		return
	}
	var b CBuild
	data, err := base64.URLEncoding.DecodeString(args[1])
	if err = errors.Join(err, json.Unmarshal(data, &b)); err == nil {
		err = b.run(args[2:])
	}
	if err == nil {
		os.Exit(0)
	}
	if !errors.As(err, new(*exec.ExitError)) { // A compiler that ran has given its own reason.
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}

// harmless undoes the flags that say only which sources are acceptable. Those
// are meant for the caller's code, and Go's own C files would not pass.
var harmless = []string{"-w", "-Wno-fatal-errors", "-std=gnu11"}

func (b CBuild) run(goArgs []string) error {
	if len(b.CC) == 0 {
		return errors.New("no compiler is named")
	}
	for i, arg := range goArgs {
		if _, err := os.Stat(arg); err == nil || i > 0 && goArgs[i-1] == "-o" {
			if goArgs[i], err = filepath.Abs(arg); err != nil {
				return err
			}
		}
	}
	if links := !slices.Contains(goArgs, "-c") && !slices.Contains(goArgs, "-E"); links {
		// The caller's libraries come after the objects, and outrank the libraries that Go adds.
		at := slices.IndexFunc(goArgs, func(arg string) bool { return strings.HasPrefix(arg, "-l") })
		if at < 0 {
			at = len(goArgs)
		}
		goArgs = slices.Insert(goArgs, at, b.Link...)
	}
	cmd := exec.Command(b.CC[0], slices.Concat(b.CC[1:], b.Compile, goArgs, harmless)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.Dir, os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
