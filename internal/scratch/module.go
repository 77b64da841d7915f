// Package scratch builds the templates into probes, benchmark workers and kits,
// in a module that the user's go.work, vendor folder and GOFLAGS cannot reach.
//
// The module is kept in the user's cache folder. Whether anything needs
// building again is left to the go command.
package scratch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/semaconf/semaconf/internal/dirlock"
	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/scratchdir"
	"github.com/semaconf/semaconf/internal/source"
	"github.com/semaconf/semaconf/internal/toolchain"
)

// A Module is the scratch module for one port and C compiler.
type Module struct {
	toolchain.Toolchain
	Permits  bool           // its probes test pools too
	Backends []port.Backend // those to build programs for; at first, all that the port has

	dir      string
	ccDigest string // see withCurrentCC
	remove   func() // set if the module is in a temporary folder
}

// Open returns the module for p. Its programs last until Close.
func Open(p port.Port) (*Module, error) {
	m := &Module{Toolchain: toolchain.For(p), Backends: p.Backends()}
	if cache, err := scratchdir.Cache(); err == nil {
		m.dir = filepath.Join(cache, fmt.Sprintf("%s-%s-%.6x", p.OS, p.Arch, m.key()))
		if _, err := os.Stat(m.dir); err != nil {
			prune(cache)
		}
		// Setting the time shows that the folder can be written, and is in use.
		if errors.Join(os.MkdirAll(m.dir, 0o700), os.Chtimes(m.dir, time.Time{}, time.Now())) == nil {
			return m, nil
		}
	}
	var err error
	m.dir, m.remove, err = scratchdir.New()
	return m, err
}

// Close removes the module unless it is in the cache.
func (m *Module) Close() {
	if m.remove != nil {
		m.remove()
	}
}

func isModule(dir string) bool {
	goMod := filepath.Join(dir, "go.mod")
	info, err := os.Lstat(goMod)
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(goModText)) {
		return false
	}
	data, _ := os.ReadFile(goMod)
	return string(data) == goModText
}

// key names the module after its sources and compiler, so that two versions of
// semaconf, or two compilers, do not overwrite each other's programs.
func (m *Module) key() []byte {
	hash := sha256.New()
	hash.Write([]byte(m.Compiler))
	for _, dir := range source.Dirs() {
		for _, f := range source.In(dir) {
			if !f.IsTest() {
				hash.Write(fmt.Append(nil, f.Path(), f.Constraint))
				hash.Write(f.Body)
			}
		}
	}
	return hash.Sum(nil)
}

// prune deletes modules that have not been used for a month.
func prune(cache string) {
	modules, _ := filepath.Glob(filepath.Join(cache, "*-*-*"))
	for _, dir := range modules {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > 30*24*time.Hour && isModule(dir) {
			_ = os.RemoveAll(dir) // If it stays, the next prune tries again.
		}
	}
}

const (
	goVersion = "1.24"
	goModText = "module " + source.Module + "\n\ngo " + goVersion + "\n"
)

// tree maps slash-separated names to contents.
type tree map[string][]byte

// mainsDir holds the main packages. Only from there can they import the templates.
const mainsDir = "templates/main"

// programPackage returns a package below source.Programs, or with no name the one in that folder itself.
func programPackage(name string) port.Package {
	return port.Package{Dir: path.Join(source.Programs, name)}
}

// addMain adds to t a main package with the given code, and all that it imports.
// The code may use package os. It is linked with the flags. addMain returns the package's path.
func (m *Module) addMain(t tree, name string, code port.Code, linkFlags ...string) string {
	for _, flag := range linkFlags {
		code.Packages = append(code.Packages, source.Link(flag))
	}
	main := source.NewFile(path.Join(mainsDir, name, "main.go"), source.PartOf(code, "os").Render("main", source.InPlace))
	for _, f := range append(source.Built(m.Port, []string{"cgo"}, main.Imports()...), main) {
		t[f.Path()] = f.Body
		if f.UsesCgo() || f.Dir == main.Dir && m.Port.LinksOnlyWithCgo() {
			t[f.Dir+"/toolchain.go"] = fmt.Appendf(nil, "package %s\n\nvar toolchain = %q\n", f.Package(), m.ccDigest)
		}
	}
	return "./" + main.Dir
}

// withTree writes t into the module, and runs build while no one else can.
func (m *Module) withTree(ctx context.Context, t tree, build func() error) error {
	unlock, err := dirlock.Lock(ctx, m.dir)
	if err != nil {
		return err
	}
	defer unlock()
	t["go.mod"] = []byte(goModText)
	for name, data := range t {
		name = filepath.Join(m.dir, filepath.FromSlash(name))
		if old, err := os.ReadFile(name); err == nil && bytes.Equal(old, data) {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)); err != nil {
			return err
		}
	}
	m.removeStrays(t)
	// The tools' own temporary files go here too, so an interrupted build
	// leaves none that the next does not clear away.
	if err := os.MkdirAll(m.tempDir(), 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(m.tempDir()) }()
	return build()
}

func (m *Module) tempDir() string { return filepath.Join(m.dir, "_tmp") }
