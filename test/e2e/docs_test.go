package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/internal/testenv"
)

// A codeBlock is a fenced block of a Markdown page.
type codeBlock struct {
	heading string // the nearest one above it
	info    string // what follows the opening fence
	text    string
}

// A page is a Markdown file, with its code blocks taken out of its prose.
type page struct {
	prose    string
	headings []string
	blocks   []codeBlock
}

func readPage(t *testing.T, path string) (p page) {
	t.Helper()
	var open *codeBlock
	var heading, indent string
	for line := range strings.Lines(testenv.Read(t, path)) {
		info, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			open = &codeBlock{heading: heading, info: info}
			indent, _, _ = strings.Cut(line, "`")
		case isFence:
			p.blocks = append(p.blocks, *open)
			open = nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent)
		default:
			p.prose += line
			if title, ok := strings.CutPrefix(strings.TrimLeft(line, "#"), " "); ok && line[0] == '#' {
				heading = strings.TrimSpace(title)
				p.headings = append(p.headings, heading)
			}
		}
	}
	if open != nil {
		t.Fatalf("%s has a code block with no end, under %q", path, heading)
	}
	return p
}

var (
	markdownLink = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pM\pN_ -]`)
)

// anchors names headings as GitHub does: in lower case, with no punctuation,
// with hyphens for spaces, and with a number after a name that is taken.
func anchors(headings []string) (all []string) {
	for _, heading := range headings {
		text := strings.ToLower(markdownLink.ReplaceAllString(heading, ""))
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(text, ""), " ", "-")
		anchor := base
		for n := 1; slices.Contains(all, anchor); n++ {
			anchor = fmt.Sprint(base, "-", n)
		}
		all = append(all, anchor)
	}
	return all
}

func TestDocsAnchorsAreGitHubs(t *testing.T) {
	got := anchors([]string{"Will it fit?", "A set that `sema.h` made", "1. A set's [life](x.md)", "sem_t & co", "Limits", "Limits"})
	want := []string{"will-it-fit", "a-set-that-semah-made", "1-a-sets-life", "sem_t--co", "limits", "limits-1"}
	if !slices.Equal(got, want) {
		t.Errorf("the anchors are %q, want %q", got, want)
	}
}

func TestDocsNameWhatExists(t *testing.T) {
	var tests strings.Builder
	pages := map[string]page{}
	testenv.Must(t, filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			tests.WriteString(testenv.Read(t, path))
		} else if strings.HasSuffix(path, ".md") {
			pages[path] = readPage(t, path)
		}
		return err
	}))
	for path, p := range pages {
		for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(p.prose, -1) {
			if !strings.Contains(tests.String(), "func "+name[1]+"(") {
				t.Errorf("%s cites %s, which does not exist", path, name[1])
			}
		}
		for _, link := range markdownLink.FindAllStringSubmatch(p.prose, -1) {
			file, anchor, target := link[1], link[2], path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, file)
			} else if anchor != "" && !slices.Contains(anchors(pages[target].headings), anchor) {
				t.Errorf("%s links to %s#%s, but there is no such heading", path, file, anchor)
			}
		}
	}
}
