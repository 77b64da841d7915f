package templates

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/gen"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/testenv"
)

// An overlay has new content for files of the checkout, by their slash-separated
// names from its root. A file whose content is empty is hidden.
type overlay map[string]string

// overlayFor replaces the top folder's in-place selection with the files that gen
// renders for a back end on the host, with pools and the given mode of --interop.
// The folder's tests stay.
func overlayFor(t testing.TB, b port.Backend, interop string) overlay {
	t.Helper()
	settings, err := config.ParseSettings("", "")
	testenv.Must(t, err)
	testenv.Must(t, settings.SetFlags(config.Flags{Targets: []string{"host"}, Permits: config.On, Interop: interop}))
	choice := config.Choose(port.Host(), settings, &config.Lock{})
	choice.Backend, choice.Cgo = b, port.Host().NeedsCgo(b)
	files, err := gen.NewLayout([]config.Choice{choice}, settings).Files(gen.Place{Package: "sema", ImportPath: source.Module + "/templates", Internal: "internal"})
	testenv.Must(t, err)

	o := overlay{}
	for _, f := range source.In(source.Top) {
		if !f.IsTest() || strings.HasPrefix(f.Name, "inplace_") {
			o[f.Path()] = ""
		}
	}
	for _, f := range files {
		if strings.HasSuffix(f.Name, ".go") && !strings.Contains(f.Name, "/") {
			o[source.Top+"/"+f.Name] = string(f.Data)
		}
	}
	return o
}

// pollPools takes the futex away from pools, as on a system that has none.
func (o overlay) pollPools(t testing.TB) {
	t.Helper()
	const name = source.Top + "/sema_pool_futex.go"
	if o[name] == "" {
		t.Fatalf("gen no longer renders %s", name)
	}
	o[name] = string(source.PartOf(port.Codef("var semPoolFutex %s.Futex\n", port.Template("wait"))).Render("sema", source.InPlace))
}

// flag saves the overlay, and returns the go command's flag for it.
func (o overlay) flag(t testing.TB) string {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for name, content := range o {
		saved := ""
		if content != "" {
			saved = testenv.Write(t, filepath.Join(dir, name), content)
		}
		replace[filepath.Join(testenv.Root(), name)] = saved
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	testenv.Must(t, err)
	return "-overlay=" + testenv.Write(t, filepath.Join(dir, "overlay.json"), string(data))
}
