package source

import (
	"bytes"
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
)

// InPlace is the import path of the folder of the template packages, in this module.
const InPlace = Module + "/" + Templates

// An Import is one line of an import block.
type Import struct{ Name, Path string }

// A Part is some declarations, with the imports that they need. A Go file is made of one or more.
type Part struct {
	Imports      []Import
	Declarations string
}

// PartOf returns code as a Part. It also imports the given packages of the standard library.
func PartOf(code port.Code, std ...string) Part {
	part := Part{Declarations: code.Text}
	for _, path := range std {
		part.Imports = append(part.Imports, Import{Path: path})
	}
	for _, p := range code.Packages {
		part.Imports = append(part.Imports, Import{p.As, Module + "/" + p.Dir})
	}
	return part
}

// Part returns a Go file's imports and all that follows them. Comments before that are left out.
func (f File) Part() Part {
	head := f.head()
	end := head.Name.End()
	for _, imports := range head.Decls {
		end = imports.End()
	}
	return Part{f.imports(), strings.TrimLeft(string(f.Body[offset(end):]), "\n")}
}

// Join returns the parts as one.
func Join(parts ...Part) (all Part) {
	var declarations []string
	for _, part := range parts {
		all.Imports, declarations = append(all.Imports, part.Imports...), append(declarations, part.Declarations)
	}
	all.Declarations = strings.Join(declarations, "\n")
	return all
}

// With returns f with the code of another file of its package added.
func (f File) With(other File) File {
	comment := f.Body[:offset(f.head().Package)]
	joined := NewFile(f.Path(), slices.Concat(comment, Join(f.Part(), other.Part()).Render(f.Package(), InPlace)))
	joined.Constraint = f.Constraint
	return joined
}

// Dirs returns the folders of this module that p imports.
func (p Part) Dirs() (dirs []string) {
	for _, i := range p.Imports {
		if dir, isOwn := strings.CutPrefix(i.Path, Module+"/"); isOwn {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Render returns p as a file of package pkg, which finds the template packages at the import path root.
func (p Part) Render(pkg, root string) []byte {
	var std, own []string
	imports := slices.Compact(slices.SortedFunc(slices.Values(p.Imports), func(a, b Import) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name))
	}))
	for _, i := range imports {
		if line := strings.TrimSpace(i.Name + " " + i.quotedAt(root)); strings.HasPrefix(i.Path, Module+"/") {
			own = append(own, line)
		} else {
			std = append(std, line)
		}
	}
	out := fmt.Appendf(nil, "package %s\n\n", pkg)
	switch {
	case len(imports) == 1:
		out = fmt.Appendf(out, "import %s\n\n", slices.Concat(std, own)[0])
	case std != nil && own != nil:
		out = fmt.Appendf(out, "import (\n\t%s\n\n\t%s\n)\n\n", strings.Join(std, "\n\t"), strings.Join(own, "\n\t"))
	case len(imports) > 1:
		out = fmt.Appendf(out, "import (\n\t%s\n)\n\n", strings.Join(slices.Concat(std, own), "\n\t"))
	}
	return append(out, p.Declarations...)
}

// BodyAt returns f.Body for a module that has the template packages at the import path root.
// It copies all but the paths of imports, which the parser finds. To print each file from its
// syntax tree would take longer than all the rest of a run.
func (f File) BodyAt(root string) []byte {
	if !f.IsGo() {
		return f.Body
	}
	var out bytes.Buffer
	copied := 0
	for i, spec := range f.head().Imports {
		out.Write(f.Body[copied:offset(spec.Path.Pos())])
		out.WriteString(f.imports()[i].quotedAt(root))
		copied = offset(spec.Path.End())
	}
	out.Write(f.Body[copied:])
	return out.Bytes()
}

func (i Import) quotedAt(root string) string {
	if dir, isTemplate := strings.CutPrefix(i.Path, InPlace+"/"); isTemplate {
		return strconv.Quote(root + "/" + dir)
	}
	return strconv.Quote(i.Path)
}

// offset is for a file that is alone in its token.FileSet, where positions count from 1.
func offset(pos token.Pos) int { return int(pos) - 1 }
