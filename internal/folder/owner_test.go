package folder

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

// A file whose path is not listed would be left behind by the plan or the release that drops it.
func TestEveryPathIsListed(t *testing.T) {
	s, err := config.ParseSettings("", "")
	testenv.Must(t, err)
	paths := []string{config.LockName}
	for _, f := range gen.FilesForC("", s, true) {
		paths = append(paths, f.Name)
	}
	// Each of these plans gives every port that can have it the same back end, with every part of the output.
	for _, interop := range []string{config.InteropDefault, config.InteropLibc} {
		testenv.Must(t, s.SetFlags(config.Flags{Permits: config.On, Tests: true, Interop: interop}))
		for _, b := range port.AllBackends {
			var choices []config.Choice
			for _, p := range append(slices.Clone(s.Ports), port.Port{OS: "otheros", Arch: "amd64"}) {
				c := config.Choose(p, s, &config.Lock{})
				if p.Has(b) {
					c.Backend, c.Cgo, c.Link = b, p.NeedsCgo(b), port.LinkFlags
				}
				choices = append(choices, c)
			}
			layout := gen.NewLayout(choices, s)
			paths = append(paths, layout.Top()...)
			for _, name := range layout.Below() {
				paths = append(paths, usualInternal+"/"+name)
			}
		}
	}
	slices.Sort(paths)
	if missing := slices.DeleteFunc(slices.Compact(paths), func(name string) bool { return known()[name] }); len(missing) > 0 {
		t.Errorf("add these lines to the end of internal/folder/paths.txt:\n%s", strings.Join(missing, "\n"))
	}
}

func TestReleasedPathsStay(t *testing.T) {
	const want = "3867df4bf5f1"
	released, _, _ := strings.Cut(pathList, fmt.Sprint("# Revision ", config.Revision))
	var paths []string
	for line := range strings.Lines(released) {
		if !strings.HasPrefix(line, "#") {
			paths = append(paths, strings.Fields(line)...)
		}
	}
	if got := fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(paths, " ")))); got != want {
		t.Errorf("the paths of earlier revisions have the digest %s, want %s. Put back any that was changed; "+
			"or, if a new revision has begun, give it a heading in paths.txt and renew the digest", got, want)
	}
}
