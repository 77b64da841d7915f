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
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/port"
)

// cacheEnv names the variable that moves the cache folder.
const cacheEnv = "SEMACONF_CACHE"

// A Module is the scratch module for one port and C compiler.
type Module struct {
	Toolchain
	dir       string
	temporary bool
}

// Open returns the module for p. Its programs last until Close.
func Open(p port.Port) (*Module, error) {
	m := &Module{Toolchain: ToolchainFor(p)}
	if cache, err := cacheDir(); err == nil {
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
	if m.dir, err = os.MkdirTemp("", "semaconf-build-"); err != nil {
		return nil, fmt.Errorf("no folder to build in; set %s to a writable one: %w", cacheEnv, err)
	}
	m.temporary = true
	return m, nil
}

// Close removes the module unless it is in the cache.
func (m *Module) Close() {
	if m.temporary {
		_ = os.RemoveAll(m.dir) // A temporary folder that stays does no harm.
	}
}

func cacheDir() (string, error) {
	if dir := os.Getenv(cacheEnv); dir != "" {
		return filepath.Abs(filepath.Join(dir, "semaconf"))
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "semaconf"), err
}

// key names the module after its sources and compiler, so that two versions of
// semaconf, or two compilers, do not overwrite each other's programs.
func (m *Module) key() []byte {
	hash := sha256.New()
	hash.Write([]byte(m.cc))
	for _, dir := range append([]string{SemaDir, ProbeDir, WorkloadDir}, kitPackages...) {
		for _, f := range Sources(dir) {
			if !f.IsTest() {
				hash.Write([]byte(f.Name))
				hash.Write(f.Body)
			}
		}
	}
	return hash.Sum(nil)
}

// prune deletes modules that have not been used for a month.
func prune(cache string) {
	modules, _ := filepath.Glob(filepath.Join(cache, "*-*-*", "go.mod"))
	for _, goMod := range modules {
		data, _ := os.ReadFile(goMod)
		info, err := os.Stat(filepath.Dir(goMod))
		if err == nil && string(data) == goModText && time.Since(info.ModTime()) > 30*24*time.Hour {
			_ = os.RemoveAll(filepath.Dir(goMod)) // If it stays, the next prune tries again.
		}
	}
}

const goModText = "module " + ModulePath + "\n\ngo 1.24\n"

// tree maps slash-separated names to contents.
type tree map[string][]byte

// addBackend adds a copy of package sema for one back end, and of the template
// packages that use it. It returns the folder that holds them.
func (t tree) addBackend(p port.Port, b port.Backend, link []string, users ...string) string {
	root := b.Kind + "-" + b.Via + strings.Join(link, "")
	tags := append(b.Tags(link...), "cgo")
	for _, dir := range append(users, SemaDir) {
		for _, f := range Sources(dir) {
			if !f.IsTest() && f.Matches(p, tags...) {
				t[path.Join(root, path.Base(dir), f.Name)] = bytes.ReplaceAll(f.Body, []byte(SemaDir), []byte(root+"/sema"))
			}
		}
	}
	return root
}

// withTree writes t into the module, and runs build while no one else can.
func (m *Module) withTree(ctx context.Context, t tree, build func() error) error {
	unlock, err := LockFolder(ctx, m.dir)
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
	// The tools' own temporary files go here too, so an interrupted build
	// leaves none that the next does not clear away.
	if err := os.MkdirAll(m.tempDir(), 0o700); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(m.tempDir()) }()
	return build()
}

func (m *Module) tempDir() string { return filepath.Join(m.dir, "_tmp") }
