package source

import (
	"cmp"
	"go/ast"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// tokens returns all in f that matters to the build.
func (f File) tokens() (all []string) {
	if f.Constraint != nil {
		all = append(all, "//go:build "+f.Constraint.String())
	}
	if !f.IsGo() {
		return append(all, cTokens(string(f.Body), true)...)
	}
	return slices.Concat(all, cTokens(cgoPreamble(f.head()), false), goTokens(f.Body))
}

// directive matches the comments that the compiler or cgo obeys.
var directive = regexp.MustCompile(`^//(go:|export |line )`)

// goTokens returns the tokens and directives of Go source. It leaves out a comma or
// semicolon before a closing bracket, which is there only if the bracket starts a line.
func goTokens(src []byte) (all []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(src)), src, nil, scanner.ScanComments)
	for {
		_, tok, literal := s.Scan()
		switch tok {
		case token.EOF:
			return all
		case token.COMMENT:
			if !directive.MatchString(literal) {
				continue
			}
		case token.SEMICOLON:
			literal = ";" // It is "\n" if a line break stands for it.
		case token.RPAREN, token.RBRACK, token.RBRACE:
			if last := len(all) - 1; all[last] == "," || all[last] == ";" {
				all = all[:last]
			}
		}
		all = append(all, cmp.Or(literal, tok.String()))
	}
}

// cgoPreamble returns the C code in the comment on import "C", if file has one.
func cgoPreamble(file *ast.File) (code string) {
	for _, decl := range file.Decls {
		imports := decl.(*ast.GenDecl)
		for _, spec := range imports.Specs {
			spec := spec.(*ast.ImportSpec)
			if doc := cmp.Or(spec.Doc, imports.Doc); spec.Path.Value == `"C"` {
				code += doc.Text()
			}
		}
	}
	return code
}

const cQuoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`

var (
	cQuotedOrComment = regexp.MustCompile(cQuoted + `|//.*|/\*(?s:.*?)\*/`)
	cToken           = regexp.MustCompile(cQuoted + `|\w+|[-+*/%&|^<>=!]+|\S`)
	cWord            = regexp.MustCompile(`(?:` + cQuoted + `|\S)+`)
)

// cTokens returns the tokens of C or of Go's assembly, which has C's comments and
// preprocessor. Spaces and the end of the line count in assembly and after a "#".
func cTokens(src string, assembly bool) (all []string) {
	src = cQuotedOrComment.ReplaceAllStringFunc(strings.ReplaceAll(src, "\\\n", ""), func(match string) string {
		if match[0] == '/' {
			return " "
		}
		return match
	})
	for line := range strings.Lines(src) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case assembly, line[0] == '#':
			all = append(all, strings.Join(cWord.FindAllString(line, -1), " "))
		default:
			all = append(all, cToken.FindAllString(line, -1)...)
		}
	}
	return all
}
