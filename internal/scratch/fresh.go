package scratch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/dirlock"
	"github.com/semaconf/semaconf/internal/probe"
)

// A verdict must come from today's code and toolchain. The go command rebuilds
// what it knows to have changed, and this file covers what it does not know of.

// removeStrays deletes files from t's packages that are not part of t.
func (m *Module) removeStrays(t tree) {
	packages := map[string]bool{}
	for name := range t {
		packages[path.Dir(name)] = true
	}
	delete(packages, ".")
	for dir := range packages {
		entries, _ := os.ReadDir(filepath.Join(m.dir, dir))
		for _, entry := range entries {
			if !entry.IsDir() && t[path.Join(dir, entry.Name())] == nil {
				_ = os.Remove(filepath.Join(m.dir, dir, entry.Name())) // If it stays, the build says what is wrong with it.
			}
		}
	}
}

// checksum describes a built program. The go command reads only the build ID at
// the start of a program, so it would keep one that is damaged further on.
func checksum(program string) []byte {
	info, _ := os.Stat(program)
	f, err := os.Open(program)
	if err != nil || info == nil {
		return nil
	}
	defer func() { _ = f.Close() }() // The file was only read.
	hash := crc32.NewIEEE()
	_, err = io.Copy(hash, f)
	return fmt.Appendln(nil, hash.Sum32(), info.Size(), info.Mode(), err)
}

// buildWhole runs build after deleting any of the programs that has changed since it was built.
func buildWhole(programs []string, build func() error) error {
	before := map[string]os.FileInfo{}
	for _, program := range programs {
		if recorded, _ := os.ReadFile(program + ".sum"); len(recorded) > 0 && bytes.Equal(recorded, checksum(program)) {
			before[program], _ = os.Stat(program)
		} else if err := os.RemoveAll(program); err != nil {
			return err
		}
	}
	err := build()
	for _, program := range programs {
		if now, _ := os.Stat(program); now != nil && !os.SameFile(before[program], now) {
			_ = os.WriteFile(program+".sum", checksum(program), 0o600) // Without it, the program is only built again.
		}
	}
	return err
}

// withCurrentCC runs build with m.ccDigest describing the C toolchain as it is now.
//
// The go command does not notice a change in C headers, in libraries, or inside a
// script that stands in for the compiler. So a digest of what the toolchain makes
// of a small C program is compiled into each package that uses cgo. Since that is
// nearly always the same as last time, build runs while it is being worked out.
func (m *Module) withCurrentCC(ctx context.Context, build func()) {
	if !m.MayHaveCC() || !slices.ContainsFunc(m.Backends, m.needsCC) {
		build()
		return
	}
	current := make(chan string, 1)
	go func() { current <- m.digestCC(ctx) }()
	record := filepath.Join(m.dir, "cc-digest")
	last, _ := os.ReadFile(record)
	if m.ccDigest = string(last); m.ccDigest != "" {
		build()
	}
	if now := <-current; now != m.ccDigest {
		m.ccDigest = now
		_ = os.WriteFile(record, []byte(now), 0o600) // Without it, the next run is only slower.
		build()
	}
}

// sampleC uses every function, type and constant that the back ends take from C.
const sampleC = `#define _GNU_SOURCE
#include <errno.h>
#include <semaphore.h>
#include <sys/sem.h>
#include <time.h>
int main(int n, char **name) {
	static sem_t s;
	static struct timespec t;
	struct sembuf op = {.sem_num = 1, .sem_op = 2, .sem_flg = 3};
#ifdef __linux__
	n += semtimedop(n, &op, 1, &t);
#endif
	return sem_init(&s, 1, sizeof s) + sem_post(&s) + sem_trywait(&s) + sem_timedwait(&s, &t) + sem_getvalue(&s, &n) +
		(sem_open(*name, 0) == SEM_FAILED) + sem_close(&s) + sem_unlink(*name) + semget(n, n, n) + semctl(n, n, n) + semop(n, &op, 1) + errno;
}
`

// digestCC returns a digest of the program or the errors that sampleC gives.
func (m *Module) digestCC(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, buildLimit)
	defer cancel()
	dir := filepath.Join(m.dir, "_cc")
	_ = os.MkdirAll(dir, 0o700) // If this fails, so does the lock.
	unlock, err := dirlock.Lock(ctx, dir)
	if err != nil {
		return rand.Text()
	}
	defer unlock()
	cc := m.CC()
	if cc == nil {
		out, _ := m.command(ctx, dir, "go", "env", "CC").Output() // With no Go, nothing is built anyway.
		cc, _ = probe.SplitCommand(cmp.Or(strings.TrimSpace(string(out)), "cc"))
	}
	hash := sha256.New()
	for _, flags := range []string{"", os.Getenv("CGO_CPPFLAGS") + " " + os.Getenv("CGO_CFLAGS") + " " + os.Getenv("CGO_LDFLAGS")} {
		words, _ := probe.SplitCommand(flags)
		cmd := m.command(ctx, dir, slices.Concat(cc, []string{"-pipe", "-o", "sample", "-x", "c", "-", "-x", "none", "-pthread"}, words)...)
		cmd.Stdin = strings.NewReader(sampleC)
		out, err := cmd.CombinedOutput()
		if hash.Write(out); err == nil {
			program, _ := os.ReadFile(filepath.Join(dir, "sample"))
			hash.Write(program)
			break
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
