package gen

import (
	"regexp"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/config"
	"github.com/semaconf/semaconf/internal/source"
)

// This file renders the folder that a C project commits.

// CHeaderName is a file that every such folder has.
const CHeaderName = "semaphores.h"

const (
	cPlanName   = "semaphores_plan.h"
	cConfigName = "semaphores_config.h.in"
)

// glues lists the files that each build system adds to those of every folder.
var glues = map[string][]string{
	config.Autoconf: {".gitattributes", "choose.sh", "semaphores.m4"},
	config.CMake:    {"CMakeLists.txt"},
	config.Make:     {".gitattributes", "choose.sh"},
	config.Meson:    {"meson.build"},
}

// These go round meson.build in a subproject. Meson refuses them in a folder that subdir reads.
const (
	subprojectStart = `# As a subproject, this folder is used with dependency('semaconf-sema') in place of subdir,
# or with dependency('semaphores') for only the choice.
project('semaphores', 'c', meson_version: '>=0.55')
semaphores_kind = get_option('semaphores')

`
	subprojectEnd = `
# A subproject compiles the source itself, as the project above may have no C compiler.
semaconf_library = static_library('semaconf_sema', dependencies: sema_dep, build_by_default: false, pic: true, gnu_symbol_visibility: 'hidden')
sema_dep = declare_dependency(link_with: semaconf_library, dependencies: semaphores_dep, variables: semaconf_variables)
meson.override_dependency('semaconf-sema', sema_dep)
meson.override_dependency('semaphores', semaphores_dep)
`
)

// FilesForC returns the folder's files, given what PlanHeader returned, and whether Meson keeps subprojects where the folder is.
func FilesForC(plan string, s *config.Settings, isSubproject bool) []File {
	names := append(source.ProbeInC(), cConfigName)
	for _, build := range s.Flags.Builds() {
		names = append(names, glues[build]...)
	}
	if isSubproject && slices.Contains(names, "meson.build") {
		names = append(names, "meson_options.txt")
	}
	slices.Sort(names)
	files := []File{{cPlanName, []byte(cHeading(cPlanName, s) + plan)}}
	for _, name := range slices.Compact(names) {
		first, body := "", string(source.C(strings.TrimPrefix(name, "."))) // A name with a dot would not be embedded.
		if strings.HasPrefix(body, "#!") {
			end := strings.IndexByte(body, '\n') + 1
			first, body = body[:end], body[end:]
		}
		if isSubproject && name == "meson.build" {
			body = subprojectStart + body + subprojectEnd
		}
		files = append(files, File{name, []byte(first + cHeading(name, s) + body)})
	}
	return files
}

var (
	notInCComment = strings.NewReplacer("*/", "* /", "/*", "/ *", "??", "? ?")

	// placeholder matches what a build system would fill in.
	placeholder = regexp.MustCompile(`@([-\w./+]+@)`)
)

// cHeading returns the user's header and the generated-code comment, as comments of the named file.
func cHeading(name string, s *config.Settings) string {
	var heading strings.Builder
	isC := strings.HasSuffix(name, ".c") || strings.HasSuffix(name, ".h") || name == cConfigName
	for line := range strings.Lines(s.Header() + "// " + GeneratedComment + "\n\n") {
		words, isComment := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "//")
		for isC && placeholder.MatchString(words) {
			words = placeholder.ReplaceAllString(words, "@ $1")
		}
		switch {
		case !isComment:
		case isC:
			heading.WriteString("/*" + notInCComment.Replace(notInCComment.Replace(words)) + " */")
		case strings.HasSuffix(name, ".m4"):
			heading.WriteString("dnl" + words)
		default:
			heading.WriteString("#" + words)
		}
		heading.WriteString("\n")
	}
	return heading.String()
}
