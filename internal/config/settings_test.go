package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/testenv"
)

const clean = `targets: [linux, darwin/arm64, windows/amd64]
prefer: [unnamed, sysv]
platforms:
  darwin:
    prefer: [named]
  linux/arm64:
    via: libc
`

func load(t *testing.T, content string) (*Settings, error) {
	dir := t.TempDir()
	testenv.Write(t, filepath.Join(dir, SettingsName), content)
	return LoadSettings(dir)
}

// meaning is all that the settings decide, without where they said it.
func meaning(s *Settings) (lines []string) {
	for _, p := range s.Targets() {
		lines = append(lines, fmt.Sprint(p, " ", values(s.Policy(p).Order), " ", s.Policy(p).Via.Value))
	}
	return lines
}

func values(settings []Setting) (words []string) {
	for _, s := range settings {
		words = append(words, s.Value)
	}
	return words
}

func inUTF16(s string, bigEndian bool) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestAsPeopleSaveAndTypeThem(t *testing.T) {
	s, err := load(t, clean)
	testenv.Must(t, err)
	want := meaning(s)
	if len(want) != 15 || !slices.Contains(want, "darwin/arm64 [named unnamed sysv] ") || !slices.Contains(want, "linux/arm64 [unnamed sysv named] libc") {
		t.Fatalf("the clean file means %q", want)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, content := range map[string]string{
		"CRLF":              replace("\n", "\r\n"),
		"CR":                replace("\n", "\r"),
		"byte-order mark":   "\ufeff" + clean,
		"UTF-16LE":          inUTF16("\ufeff"+replace("\n", "\r\n"), false),
		"UTF-16BE":          inUTF16("\ufeff"+clean, true),
		"UTF-16, no mark":   inUTF16(clean, false),
		"Windows-1252":      "# caf\xe9\n" + clean,
		"document markers":  "---\n" + clean + "...\n---\n",
		"comments":          "# top\n" + replace("\n", " # note\n\n"),
		"upper case":        strings.ToUpper(clean),
		"stray spaces":      replace("darwin/arm64", `" darwin / arm64 "`, "via:", "via  : ", "\n", " \t\n"),
		"no-break spaces":   replace("  ", "\u00a0\u00a0"),
		"strings for lists": replace("[", "", "]", ""),
		"trailing commas":   replace("[", "", "]", ","),
		"block lists":       replace("[unnamed, sysv]", "\n- unnamed\n- sysv, unnamed"),
		"aliases":           replace("darwin", "macOS", "arm64", "aarch64", "amd64", "x86_64", "unnamed", "UNNAMED_POSIX", "[named", "[NAMED_POSIX", "sysv", "System V"),
		"empty values":      clean + "  freebsd:\nrequire:\n",
		"anchors":           replace("darwin:", "darwin: &mac") + "  ios:\n    <<: *mac\n",
		"JSON":              `{"targets": "linux,darwin/arm64,windows/amd64", "prefer": ["unnamed", "sysv"], "platforms": {"darwin": {"prefer": "named"}, "linux/arm64": {"via": "libc"}}}`,
	} {
		if s, err := load(t, content); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := meaning(s); !slices.Equal(got, want) {
			t.Errorf("%s: means %q, want %q", name, got, want)
		}
	}
}

func TestEmptyFilesChangeNothing(t *testing.T) {
	none, err := LoadSettings(t.TempDir())
	testenv.Must(t, err)
	for _, content := range []string{"", "\n", "\ufeff", "# nothing\n", "---\n", "{}", "platforms:\n", "\xff\xfe"} {
		if s, err := load(t, content); err != nil || !slices.Equal(meaning(s), meaning(none)) {
			t.Errorf("%q: got error %v, or another meaning", content, err)
		}
	}
}

func TestEveryErrorAtOnce(t *testing.T) {
	_, err := ParseSettings(SettingsName, `targets: [linx, darwin]
preffer: sysv
via: [libc, default]
platforms:
  opnbsd: {}
  linux/amd46: {}
  linux:
    prefer: [sisv, win32]
    limits: {semmni: lots}
    expect: {named: maybe}
  LINUX: {}
  plan9: unnamed
`)
	want := []string{
		`1: unknown target "linx"; did you mean "linux"?`,
		`2: unknown key "preffer"; did you mean "prefer"?`,
		`3: "via" takes one value`,
		`5: unknown platform "opnbsd"; did you mean "openbsd"?`,
		`6: unknown platform "linux/amd46"; did you mean "linux/amd64"?`,
		`8: unknown kind "sisv"; did you mean "sysv"?`,
		`8: no win32 back end builds on linux`,
		`9: semmni must be a whole number`,
		`10: unknown verdict "maybe"`,
		`11: "linux" was already given on line 7`,
		`12: the entry for "plan9" must be lines of "key: value"`,
	}
	got := strings.Split(fmt.Sprint(err), "\n")
	if !slices.EqualFunc(got, want, func(got, want string) bool { return strings.HasPrefix(got, SettingsName+":"+want) }) {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}

func TestRefusals(t *testing.T) {
	laughs := "platforms:\n  linux: &a {prefer: [" + strings.Repeat("sysv,", 5000) + "]}\n"
	for _, goos := range port.KnownOS {
		laughs += "  " + goos + "/s390: *a\n"
	}
	merges := "platforms:\n  linux: &m0 {via: libc}\n"
	for i, arch := range port.KnownArch {
		merges += fmt.Sprintf("  linux/%s: &m%d {<<: [%s]}\n", arch, i+1, strings.Repeat(fmt.Sprintf("*m%d, ", i), 9))
	}
	for content, says := range map[string]string{
		"prefer:sysv":                                                     ":1: the file must be",
		"```yaml\nvia: libc\n```":                                         "Markdown fence",
		"targets: [*/arm64]":                                              "put quotes",
		"platforms:\n\tlinux: {}":                                         ":2: not valid YAML",
		"via: libc\n---\nvia: default":                                    ":3: a second document",
		"via: libc\n<<<<<<< HEAD\n":                                       ":2: unresolved merge conflict",
		"exec: rm -rf /":                                                  ":1: unknown key",
		"platforms: {linux: {link: -lfoo}}":                               "unknown link flag",
		"platforms: {linux: &a {<<: *a}}":                                 SettingsName + ":1:",
		"platforms: {'a b': {arch: x}}":                                   "unknown platform",
		"platforms: {go: {arch: 'a||b'}}":                                 "unknown GOARCH",
		"platforms: {cgo: {arch: amd64}}":                                 "already a build tag",
		"prefer: " + strings.Repeat("[", 100_000):                         "nested too deeply",
		"platforms: {linux: {reason: " + strings.Repeat("x", 5000) + "}}": "too long",
		"#" + strings.Repeat("x", 2<<20):                                  "too large",
		laughs:                                                            "too many values",
		merges:                                                            "too many values",
	} {
		if _, err := load(t, content); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%.60q: got error %.300v, want %q", content, err, says)
		}
	}

	dir := t.TempDir()
	testenv.Write(t, filepath.Join(dir, "platforms.yml"), clean)
	_, ymlErr := LoadSettings(dir)
	testenv.Must(t, os.Mkdir(filepath.Join(dir, SettingsName), 0o777))
	_, folderErr := LoadSettings(dir)
	testenv.Contains(t, fmt.Sprint(ymlErr, folderErr), "rename it", "not a regular file")
}

func TestLayers(t *testing.T) {
	s, err := load(t, "via: libc\nprefer: sysv\nplatforms:\n  linux: {prefer: named}\n  linux/arm: {via: default}\n  haiku: {arch: amd64}\n")
	testenv.Must(t, err)
	testenv.Must(t, s.SetFlags(Flags{Targets: []string{"Linux/ARM, haiku", "linux/x86"}, Prefer: []string{"UNNAMED_POSIX"}}))
	want := []string{"haiku/amd64 [unnamed] libc", "linux/386 [unnamed named sysv] libc", "linux/arm [unnamed named sysv] "}
	if got := meaning(s); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBuiltInTableCoversGo(t *testing.T) {
	s, err := ParseSettings("", "")
	testenv.Must(t, err)
	for _, name := range strings.Fields(testenv.Shell{T: t}.Run("go", "tool", "dist", "list")) {
		p, _ := port.Parse(name)
		if policy := s.Policy(p); !slices.Contains(s.Ports, p) || policy.Default == "" || policy.Reason == "" || policy.Source == "" {
			t.Errorf("%s lacks an entry, a default, a reason or a source", p)
		}
	}
}

func FuzzTargets(f *testing.F) {
	for _, seed := range []string{"all", "host,darwin", "*/arm64", " MacOS / x86_64 ,", "a/b/c", "*/*", "/", "\xff"} {
		f.Add(seed)
	}
	s, err := ParseSettings("", "")
	testenv.Must(f, err)
	f.Fuzz(func(t *testing.T, list string) {
		targets, err := s.ParseTargets(list)
		if err != nil {
			return
		}
		again, err := s.ParseTargets(strings.Join(targets, ","))
		if err != nil || !slices.Equal(again, targets) || len(s.Select(targets)) == 0 {
			t.Errorf("%q gives %q, which gives %q, %v", list, targets, again, err)
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add(clean)
	f.Add("platforms: {x: &a {arch: [y], expect: {sysv: works}}, linux: {<<: *a}}")
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := ParseSettings(SettingsName, content); err != nil && !strings.HasPrefix(err.Error(), SettingsName+":") {
			t.Errorf("the error has no position: %v", err)
		}
	})
}
