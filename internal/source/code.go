package source

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/semaconf/semaconf/internal/port"
)

// A plan reaches the templates through a few lines of Go, such as a back end's Code.
// Those name packages, and this file works out their imports.

// FutexCode is the value that has a port's futex calls.
const FutexCode = "sysfutex.Calls{}"

// PoolsHaveFutex reports whether a pool's waiters may sleep on a futex. Outside Linux
// that is known only if the futex is the port's back end.
func PoolsHaveFutex(p port.Port, b port.Backend) bool { return p.HasTag("linux") || b.Via == "futex" }

// LinkDir returns the package whose import gives the linker one of port.LinkFlags.
func LinkDir(flag string) string {
	return Templates + "/sys/cgo/" + strings.TrimPrefix(strings.TrimPrefix(flag, "-l"), "-")
}

// dirByName finds a template package by its name. Code may put "sem" before a name,
// which keeps a common word such as "set" free for the user's own files.
var dirByName = sync.OnceValue(func() map[string]string {
	dirs := map[string]string{}
	for _, dir := range Dirs() {
		if strings.HasPrefix(dir, Templates+"/") {
			dirs[path.Base(dir)], dirs["sem"+path.Base(dir)] = dir, dir
		}
	}
	return dirs
})

var qualifier = regexp.MustCompile(`\b([a-z]\w*)\.[A-Z]`)

// namesIn returns the template packages that code names, in the order of their paths.
func namesIn(code string) (names []string) {
	for _, match := range qualifier.FindAllStringSubmatch(code, -1) {
		if dirByName()[match[1]] != "" {
			names = append(names, match[1])
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(dirByName()[a], dirByName()[b]) })
	return slices.Compact(names)
}

// DirsIn returns the folders of the template packages that code names.
func DirsIn(code string) (dirs []string) {
	for _, name := range namesIn(code) {
		dirs = append(dirs, dirByName()[name])
	}
	return dirs
}

// ImportsFor returns the lines that code needs in an import block.
func ImportsFor(code string) string {
	var lines strings.Builder
	for _, name := range namesIn(code) {
		dir, alias := dirByName()[name], ""
		if name != path.Base(dir) {
			alias = name + " "
		}
		fmt.Fprintf(&lines, "\t%s%q\n", alias, Module+"/"+dir)
	}
	return lines.String()
}
