package matrix

import (
	"go/types"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// The linker drops what a program does not use, so the tests that link show only as much as it uses.
func TestWholeAPIUsesAllOfIt(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./testdata/wholeapi")
	testenv.Must(t, err)
	program, used := loaded[0], map[types.Object]bool{}
	if len(program.Errors) > 0 {
		t.Fatal(program.Errors)
	}
	for _, object := range program.TypesInfo.Uses {
		used[object] = true
	}
	want := func(object types.Object) {
		if object.Exported() && !used[object] {
			t.Errorf("testdata/wholeapi does not use %s", object)
		}
	}
	api := program.Imports[source.Module+"/generated"].Types.Scope()
	for _, name := range api.Names() {
		object := api.Lookup(name)
		if _, isType := object.(*types.TypeName); !isType {
			want(object)
		} else if object.Exported() {
			for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
				want(method.Obj())
			}
		}
	}
}
