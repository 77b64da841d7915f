package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on a file's shape, far above real use.
const (
	maxDepth    = 32
	maxValues   = 20_000 // with aliases expanded
	maxProblems = 100

	// These two are checked before the text is parsed. The parser has no limits
	// of its own on how many nodes it makes, or on how long a tag grows.
	maxSeparators     = 100_000
	maxDirectiveBytes = 256
)

// A walker reads a YAML tree, and gathers every problem rather than the first.
type walker struct {
	name     string
	visited  int
	problems []problem
}

type problem struct {
	line    int
	message string
}

func (w *walker) report(line int, err error) {
	p := problem{max(line, 1), err.Error()}
	if len(w.problems) < maxProblems && !slices.Contains(w.problems, p) {
		w.problems = append(w.problems, p)
	}
}

func (w *walker) err() error {
	slices.SortStableFunc(w.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range w.problems {
		errs = append(errs, fmt.Errorf("%s:%d: %s", w.name, p.line, p.message))
	}
	return errors.Join(errs...)
}

type depthLimit struct{}

func (depthLimit) CheckAlias(int, int) error { return nil } // The walker counts aliases itself.

func (depthLimit) CheckDepth(depth int, _ *yaml.DepthContext) error {
	if depth > maxDepth {
		return fmt.Errorf("nested too deeply: the limit is %d levels", maxDepth)
	}
	return nil
}

// document returns the file's one document, or nil if it is empty or bad.
func (w *walker) document(content string) (root *yaml.Node) {
	if line := conflictLine(content); line > 0 {
		w.report(line, errors.New("unresolved merge conflict; keep the settings that you want and delete the marker lines"))
		return nil
	}
	if !w.cheapToParse(content) {
		return nil
	}
	loader, err := yaml.NewLoader(strings.NewReader(content), yaml.WithPlugin(depthLimit{}))
	for err == nil {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil || len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			w.report(doc.Content[0].Line, errors.New(`a second document starts here; delete the "---" before it`))
			return root
		}
		root = doc.Content[0]
	}
	if !errors.Is(err, io.EOF) {
		w.reportSyntax(err, content)
		return nil
	}
	return root
}

// cheapToParse reports a problem if parsing content could take much time or memory.
func (w *walker) cheapToParse(content string) bool {
	separators, directives := 0, 0
	// YAML ends a line at these characters too.
	plain := strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n").Replace(content)
	for i, line := range strings.Split(plain, "\n") {
		for _, separator := range []string{",", ":", "?", "[", "{", "- ", "-\t"} { // Every node comes with one of these.
			separators += strings.Count(line+" ", separator)
		}
		if strings.HasPrefix(line, "%") {
			directives += len(line)
		}
		if directives > maxDirectiveBytes {
			w.report(i+1, fmt.Errorf("too many directives such as %%TAG: the limit is %d bytes of them, and settings need none", maxDirectiveBytes))
			return false
		} else if separators > maxSeparators {
			w.report(i+1, fmt.Errorf("too many values, or nested too deeply: the limits are %d values and %d levels", maxValues, maxDepth))
			return false
		}
	}
	return true
}

func (w *walker) reportSyntax(err error, content string) {
	line, message := 1, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, message = max(load.Mark.Line, 1), load.Message
		if load.Mark.Line == 0 {
			line += strings.Count(content[:min(load.Mark.Index, len(content))], "\n")
		}
		if at := load.ContextMark.Line; at > 0 && at != line {
			message += fmt.Sprintf(" (%s on line %d)", load.ContextMsg, at)
		}
	}
	if lines := strings.Split(content, "\n"); line <= len(lines) {
		switch text := lines[line-1]; {
		case strings.Contains(text, "*/"):
			message += `; put quotes round a target such as "*/arm64"`
		case strings.HasPrefix(text, "```"):
			message += "; delete the Markdown fence"
		case strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
			message += "; indent with spaces, not tabs"
		}
	}
	w.report(line, errors.New("not valid YAML: "+message))
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// visit follows an alias. It returns nil for an empty value, or past the limit.
func (w *walker) visit(n *yaml.Node) *yaml.Node {
	if n == nil || !w.spend(n.Line, 1) {
		return nil
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	// Long text counts as several values, so that aliases cannot multiply it without limit.
	if n == nil || isNull(n) || !w.spend(n.Line, len(n.Value)/256) {
		return nil
	}
	return n
}

func (w *walker) spend(line, values int) bool {
	if w.visited <= maxValues && w.visited+values > maxValues {
		w.report(line, fmt.Errorf("too many values, counting aliases: the limit is %d", maxValues))
	}
	w.visited += values
	return w.visited <= maxValues
}

// A pair is one member of a mapping.
type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairs returns a mapping's members, with each key put through plain.
func (w *walker) pairs(n *yaml.Node, what string, plain func(string) (string, error)) []pair {
	return w.mergedPairs(n, what, plain, 0)
}

// mergedPairs follows "<<" itself. The YAML library merges only while it decodes
// into Go values, which loses each key's line and takes "Via" and "via" for two keys.
func (w *walker) mergedPairs(n *yaml.Node, what string, plain func(string) (string, error), depth int) (pairs []pair) {
	if n = w.visit(n); n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode || depth > maxDepth {
		w.report(n.Line, fmt.Errorf(`%s must be lines of "key: value", with a space after the colon`, what))
		return nil
	}
	var merged []pair
	lines := map[string]int{}
	for i := 0; i+1 < len(n.Content) && w.visited <= maxValues; i += 2 {
		keyNode, value := n.Content[i], n.Content[i+1]
		if keyNode.ShortTag() == "!!merge" {
			for _, from := range w.items(value) {
				merged = append(merged, w.mergedPairs(from, what, plain, depth+1)...)
			}
			continue
		}
		key, err := plain(w.scalar(keyNode, "a key"))
		if first := lines[key]; err == nil && first > 0 {
			err = fmt.Errorf("%q was already given on line %d", key, first)
		}
		if err != nil {
			w.report(keyNode.Line, err)
			continue
		}
		lines[key] = keyNode.Line
		pairs = append(pairs, pair{key, keyNode.Line, value})
	}
	for _, p := range merged {
		if lines[p.key] == 0 {
			lines[p.key], pairs = p.line, append(pairs, p)
		}
	}
	return pairs
}

// items returns the members of a list. Anything else is a list of one.
func (w *walker) items(n *yaml.Node) []*yaml.Node {
	if n = w.visit(n); n == nil {
		return nil
	}
	if n.Kind == yaml.SequenceNode && w.spend(n.Line, len(n.Content)) {
		return n.Content
	}
	return []*yaml.Node{n}
}

func (w *walker) scalar(n *yaml.Node, what string) string {
	if n = w.visit(n); n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		w.report(n.Line, fmt.Errorf("%s must be plain text; put quotes round it if it holds a colon or brackets", what))
	}
	return n.Value
}

// words reads a list, one word, or words with commas between. It drops repeats.
func (w *walker) words(p pair, parse func(string) (string, error)) (words []Setting) {
	seen := map[string]bool{}
	for _, item := range w.items(p.value) {
		for _, word := range splitList(w.scalar(item, fmt.Sprintf("each of %q", p.key))) {
			if !w.spend(item.Line, 1) || len(w.problems) == maxProblems {
				return words
			}
			if word, err := parse(word); err != nil {
				w.report(item.Line, err)
			} else if !seen[word] {
				seen[word] = true
				words = append(words, Setting{word, w.origin(item.Line)})
			}
		}
	}
	return words
}

func (w *walker) word(p pair, parse func(string) (string, error)) Setting {
	words := append(w.words(p, parse), Setting{})
	if len(words) > 2 {
		w.report(p.line, fmt.Errorf("%q takes one value", p.key))
	}
	return words[0]
}

func (w *walker) origin(line int) Origin {
	if w.name == "built-in "+SettingsName {
		return Origin{Layer: BuiltIn}
	}
	return Origin{SettingsName, line}
}
