package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/dirlock"
)

// Temporary names start with a dot, so that the go command ignores them.
const tempPrefix = ".semaconf-tmp-"

// tempName returns the name that a file has until it is complete. All such files are in the top folder.
func tempName(name string) string { return tempPrefix + strings.ReplaceAll(name, "/", "+") }

// Update makes the changes that prepare returns, and returns them too.
//
// It calls prepare once without the folder's lock, so that a run which fails or
// has nothing to do touches nothing. Otherwise it makes and locks the folder and
// calls prepare again, because another run may have changed the folder meanwhile.
func Update(ctx context.Context, dir string, prepare func() ([]Change, error)) ([]Change, error) {
	changes, err := prepare()
	_, notBusy := os.Lstat(filepath.Join(dir, dirlock.BusyName))
	if err != nil || len(changes) == 0 && notBusy != nil && len(temps(dir)) == 0 {
		return nil, err
	}
	for _, c := range changes {
		if err := checkLinks(dir, c.Name); err != nil && !c.Program {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	unlock, err := dirlock.Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if changes, err = prepare(); err != nil {
		return nil, err
	}
	return changes, apply(dir, changes)
}

// checkLinks fails if a file is a link, or if a folder on the way to it is a link or a file.
func checkLinks(dir, name string) error {
	for at := name; at != "."; at = path.Dir(at) {
		if info, err := os.Lstat(filepath.Join(dir, at)); err == nil && at != name && !info.IsDir() {
			return fmt.Errorf("%s is a link or a file, and the output needs a folder there; move it, or choose another folder with --out", filepath.Join(dir, at))
		} else if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a link, and semaconf writes through none, so nothing was changed; work on the real files, or delete the link", filepath.Join(dir, at))
		}
	}
	return nil
}

// apply writes every file in full before it renames any into place, so a full
// disk changes nothing. If it is killed, the next run finishes the work.
func apply(dir string, changes []Change) error {
	removeTemps := func() {
		for _, name := range temps(dir, changes...) {
			_ = os.Remove(filepath.Join(dir, name)) // If it stays, the next run tries again.
		}
	}
	removeTemps()
	defer removeTemps()
	defer removeEmptyFolders(dir, changes)
	for _, c := range changes {
		if c.New != nil {
			if err := writeTemp(dir, c); err != nil {
				return fmt.Errorf("cannot write %s, so nothing was changed: %w", filepath.Join(dir, c.Name), cmp.Or(errors.Unwrap(err), err))
			}
		}
	}
	for _, c := range changes {
		var err error
		if file := filepath.Join(dir, c.Name); c.New == nil {
			err = whileBusy(func() error { return os.Remove(file) })
		} else {
			err = whileBusy(func() error { return os.Rename(filepath.Join(dir, tempName(c.Name)), file) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeEmptyFolders removes the folders on the way to each change that have nothing left in them.
func removeEmptyFolders(dir string, changes []Change) {
	for _, c := range changes {
		sub := path.Dir(c.Name)
		for sub != "." && os.Remove(filepath.Join(dir, sub)) == nil {
			sub = path.Dir(sub)
		}
	}
}

// writeTemp also makes the folder that the file is for.
func writeTemp(dir string, c Change) error {
	if err := os.MkdirAll(filepath.Join(dir, path.Dir(c.Name)), 0o777); err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if c.Program {
		mode = 0o777
	}
	f, err := os.OpenFile(filepath.Join(dir, tempName(c.Name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// Only semaconf.lock holds what cannot be made again, so only it is worth a sync.
	if _, err = f.Write(c.New); err == nil && c.Name == config.LockName {
		err = f.Sync()
	}
	return cmp.Or(err, f.Close())
}

// temps lists the temporary files in dir that belong to the output or to the changes.
func temps(dir string, changes ...Change) (names []string) {
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, entry := range entries {
		name, isTemp := strings.CutPrefix(entry.Name(), tempPrefix)
		if isTemp && (known()[strings.ReplaceAll(name, "+", "/")] || slices.ContainsFunc(changes, func(c Change) bool { return c.Name == name })) {
			names = append(names, entry.Name())
		}
	}
	return names
}
