package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

const (
	docType = "semaconf-results"
	format  = 1
)

type document struct {
	Type    string   `json:"type"`
	Format  int      `json:"format"`
	Results []Result `json:"results"`
}

// Encode returns what a kit and "probe --json" print.
func Encode(results []Result) string { return text.JSON(document{docType, format, results}) }

// Decode reads what Encode wrote, and accepts all of it or none.
func Decode(content string) ([]Result, error) {
	var head struct {
		Type   string `json:"type"`
		Format int    `json:"format"`
	}
	switch err := json.Unmarshal([]byte(content), &head); {
	case strings.TrimSpace(content) == "":
		return nil, errors.New("the file is empty; a kit prints its result on standard output")
	case err != nil && strings.Contains(content, docType):
		return nil, fmt.Errorf("damaged, or mixed with the kit's standard error: %w", err)
	case err != nil || head.Type != docType:
		return nil, errors.New("not the output of a kit or of `semaconf probe --json`")
	case head.Format > format:
		return nil, fmt.Errorf("it has format version %d and this semaconf reads up to %d; upgrade semaconf", head.Format, format)
	case head.Format < 1:
		return nil, errors.New("damaged: it has no format version")
	}
	var doc document
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	if len(doc.Results) == 0 {
		return nil, errors.New("damaged: it holds no results")
	}
	for i, r := range doc.Results {
		if err := Validate(r); err != nil {
			return nil, fmt.Errorf("damaged: result %d: %w", i+1, err)
		}
	}
	return doc.Results, nil
}

var isName = regexp.MustCompile(`^[A-Za-z0-9._+-]{0,64}$`).MatchString

// Validate checks that a probe could have given r.
func Validate(r Result) error {
	p, ok := port.Parse(r.Target)
	switch c := r.Costs; {
	case !ok:
		return fmt.Errorf("target %q is not GOOS/GOARCH", text.Clip(r.Target, 60))
	case !r.Verdict.Conclusive() && r.Verdict != Blocked && r.Verdict != Skipped:
		return fmt.Errorf("unknown verdict %q", text.Clip(string(r.Verdict), 60))
	case !p.Has(r.Backend()) && (r.Kind != port.None || r.Verdict != Skipped):
		return fmt.Errorf("%s has no back end %q", p, text.Clip(r.Backend().String(), 60))
	case !isName(r.Step) || !isName(r.Errno) || !isName(r.Runner):
		return errors.New("its step, errno or runner is not a plain name")
	case r.Verdict.Conclusive() && r.Runner == "":
		return errors.New("it has a verdict but no runner")
	case slices.ContainsFunc(r.Link, func(flag string) bool { return !slices.Contains(port.LinkFlags, flag) }):
		return fmt.Errorf("a link flag is not one of %s", strings.Join(port.LinkFlags, ", "))
	case c != nil && min(c.Bytes, c.Descriptors, c.Mappings+1, c.SysVSets) < 0:
		return errors.New("a cost is negative")
	}
	return nil
}
