package folder

import (
	"bytes"
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/semaconf/semaconf/internal/config"
)

// A Directive is a go:generate line that runs "semaconf generate".
type Directive struct {
	File    string
	Line    int
	Command []string // the words up to and including "generate", as written
	Args    []string // the words after it, with variables expanded

	written []string // the same words, as written
}

func (d Directive) String() string { return fmt.Sprintf("%s:%d", d.File, d.Line) }

// FindDirective returns the line that generates the package in dir. That is in
// the package itself, or has --out and is in a folder above it in the module.
func FindDirective(dir string) (d Directive, found bool) {
	root := ModuleRoot(dir)
	for from := dir; ; from = Resolve(from + "/..") {
		if all := directivesIn(from, dir); len(all) > 0 {
			return all[len(all)-1], true // The last to run is the one whose output stays.
		}
		if root == "" || exists(from, "go.mod") || len(Absolute(from)) <= len(root) {
			return d, false
		}
	}
}

// directivesIn returns the directives in the folder from that write to dir.
func directivesIn(from, dir string) (all []Directive) {
	want, _ := os.Stat(dir)
	for _, name := range userFiles(from) {
		for _, d := range readDirectives(filepath.Join(from, name)) {
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			flags.ParseErrorsAllowlist.UnknownFlags = true
			flags.SetOutput(io.Discard)
			out := flags.String("out", ".", "")
			_ = flags.Parse(d.Args) // Whoever uses the directive reports bad flags.
			if !filepath.IsAbs(*out) {
				*out = from + "/" + *out
			}
			if got, _ := os.Stat(*out); os.SameFile(got, want) {
				all = append(all, d)
			}
		}
	}
	return all
}

var (
	directiveWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)

	// This matches semaconf as a program, and as a package for "go run" or "go tool".
	semaconfWord = regexp.MustCompile(`(^|[/\\])semaconf(\.exe|@[^/]*|/)?$`)
)

// readDirectives follows "go help generate", including its -command aliases and variables.
func readDirectives(file string) (all []Directive) {
	data, _ := config.ReadHead(file) // A file that cannot be read has none.
	if !bytes.Contains(data, []byte("//go:generate")) || ignored.Match(data) {
		return nil
	}
	variables := map[string]string{"DOLLAR": "$", "GOFILE": filepath.Base(file), "GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}
	if f, err := parser.ParseFile(token.NewFileSet(), file, data, parser.PackageClauseOnly); err == nil {
		variables["GOPACKAGE"] = f.Name.Name
	}
	aliases := map[string][]string{}
	for i, line := range strings.Split(string(data), "\n") {
		written := directiveWord.FindAllString(line, -1)
		if !strings.HasPrefix(line, "//go:generate") || len(written) < 2 || written[0] != "//go:generate" {
			continue
		}
		written = written[1:]
		if len(written) > 2 && written[0] == "-command" {
			aliases[written[1]] = written[2:]
			continue
		} else if alias := aliases[written[0]]; alias != nil {
			written = slices.Concat(alias, written[1:])
		}
		var words []string
		for _, word := range written {
			if unquoted, err := strconv.Unquote(word); err == nil && word[0] == '"' {
				word = unquoted
			}
			words = append(words, os.Expand(word, func(name string) string { return cmp.Or(variables[name], os.Getenv(name)) }))
		}
		if at := slices.Index(words, "generate"); at > 0 && semaconfWord.MatchString(words[at-1]) {
			all = append(all, Directive{file, i + 1, written[:at+1], words[at+1:], written[at+1:]})
		}
	}
	return all
}

// Rewrite returns the change that gives the named flags, such as "--target", the values
// that they have in flags. The rest of the line stays as it was written.
func (d Directive) Rewrite(names []string, flags config.Flags) ([]Change, error) {
	var args []string
	missing := slices.Clone(names)
	for i := 0; i < len(d.Args); i++ {
		name := config.FlagName(d.Args[i])
		if !slices.Contains(names, name) {
			args = append(args, d.written[i])
			continue
		}
		if name == d.Args[i] && flags.FlagSet().Lookup(name[2:]).NoOptDefVal == "" {
			i++ // The next word is its value.
		}
		if at := slices.Index(missing, name); at >= 0 {
			args, missing = append(args, flags.Arg(name)), slices.Delete(missing, at, at+1)
		}
	}
	for _, name := range missing {
		args = append(args, flags.Arg(name))
	}
	args = slices.DeleteFunc(args, func(word string) bool { return word == "" })

	old, err := os.ReadFile(d.File)
	lines := strings.Split(string(old), "\n")
	if err != nil || d.Line > len(lines) || slices.Equal(args, d.written) {
		return nil, err
	}
	line := lines[d.Line-1]
	lines[d.Line-1] = "//go:generate " + strings.Join(slices.Concat(d.Command, args), " ") + line[len(strings.TrimRight(line, "\r")):]
	return []Change{{Name: filepath.Base(d.File), Old: old, New: []byte(strings.Join(lines, "\n"))}}, nil
}

// NewDirective returns the change that adds a file with a go:generate line to the package in dir.
// The package's comment says that it has contents, such as "pools of permits".
func NewDirective(dir, pkg, contents string, words []string) Change {
	name, comment := "doc.go", "// Package "+pkg+" has "+contents+" that unrelated processes share.\n// semaconf generates it, with the line below.\n"
	if len(userFiles(dir)) > 0 { // One of them may have the package's comment.
		name, comment = "generate.go", ""
	}
	for n := 2; exists(dir, name); n++ {
		name = fmt.Sprintf("generate%d.go", n)
	}
	return Change{Name: name, New: fmt.Appendf(nil, "%spackage %s\n\n//go:generate %s\n", comment, pkg, strings.Join(words, " "))}
}
