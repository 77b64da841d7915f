package templates

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/printer"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// What semaconf verifies must be what it generates. A back end that is not linked is built instead.
func TestLinkedBackendsAreTheTables(t *testing.T) {
	s, err := config.ParseSettings("", "")
	testenv.Must(t, err)
	for _, p := range s.Ports {
		linked := linkedOn(t, p)
		for b, fields := range linked {
			if !p.Has(b) || p.NeedsCgo(b) || strings.TrimPrefix(fields["Backend"], "sem") != p.Code(b).Text {
				t.Errorf("%s links %s as %s; the table has %q, and that it needs cgo is %t", p, b, fields["Backend"], p.Code(b), p.NeedsCgo(b))
			}
			if source.PoolsHaveFutex(p, b) && fields["PoolFutex"] != port.FutexCalls.Text {
				t.Errorf("%s links %s with the pools' futex %q, want %s", p, b, fields["PoolFutex"], port.FutexCalls)
			}
		}
		if b := config.Choose(p, s, &config.Lock{}).Backend; b.Kind != port.None && !p.NeedsCgo(b) && linked[b] == nil {
			t.Errorf("%s does not link its default, %s", p, b)
		}
	}
}

// linkedOn returns the source of each field of each back end that a build for p has.
func linkedOn(t *testing.T, p port.Port) map[port.Backend]map[string]string {
	names, err := filepath.Glob("linked_*.go")
	testenv.Must(t, err)
	linked, fset := map[port.Backend]map[string]string{}, token.NewFileSet()
	rules := build.Context{GOOS: p.OS, GOARCH: p.Arch, Compiler: "gc"}
	var chosen []string
	for _, name := range names {
		if match, _ := rules.MatchFile(".", name); match && !strings.HasSuffix(name, "_test.go") {
			chosen = append(chosen, name)
		}
	}
	if len(chosen) != 1 {
		t.Fatalf("%s builds %s, want one file", p, chosen)
	}
	f, err := parser.ParseFile(fset, chosen[0], nil, parser.SkipObjectResolution)
	testenv.Must(t, err)
	for node := range ast.Preorder(f) {
		literal, ok := node.(*ast.CompositeLit)
		if !ok || literal.Type != nil { // Only the list's entries leave out their type.
			continue
		}
		fields := map[string]string{}
		for _, element := range literal.Elts {
			var code strings.Builder
			testenv.Must(t, printer.Fprint(&code, fset, element))
			key, value, _ := strings.Cut(code.String(), ": ")
			fields[key] = value
		}
		kind, _ := strconv.Unquote(fields["Kind"])
		via, _ := strconv.Unquote(fields["Via"])
		linked[port.Backend{Kind: kind, Via: via}] = fields
	}
	return linked
}
