package probe

import (
	"bytes"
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
	format  = 2 // Format 1 is the same, without digests.

	maxResults = 5000 // This is far more than there are back ends on all ports.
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
	if strings.TrimSpace(content) == "" {
		return nil, errors.New("the file is empty; a kit prints its result on standard output")
	}
	data, err := findDocument(content)
	var head struct {
		Type    string            `json:"type"`
		Format  int               `json:"format"`
		Results []json.RawMessage `json:"results"`
	}
	if err == nil {
		err = json.Unmarshal(data, &head)
	}
	switch {
	case err != nil && strings.Contains(content, docType):
		return nil, fmt.Errorf("damaged: %w", err)
	case err != nil || head.Type != docType:
		return nil, errors.New("not the output of a kit or of `semaconf probe --json`")
	case head.Format > format:
		return nil, fmt.Errorf("it has format version %d and this semaconf reads up to %d; upgrade semaconf", head.Format, format)
	case head.Format < 1:
		return nil, errors.New("damaged: it has no format version")
	case len(head.Results) == 0:
		return nil, errors.New("damaged: it holds no results")
	case len(head.Results) > maxResults:
		return nil, fmt.Errorf("too many results: the limit is %d", maxResults)
	}
	var doc document
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	for i, r := range doc.Results {
		if err := Validate(r); errors.Is(err, ErrUnknownBackend) {
			return nil, fmt.Errorf("result %d: %w", i+1, err)
		} else if err != nil {
			return nil, fmt.Errorf("damaged: result %d: %w", i+1, err)
		}
	}
	return doc.Results, nil
}

var documentStart = regexp.MustCompile(`\{\s*"type"\s*:\s*"` + docType + `"`)

// findDocument returns the JSON in content. Output that was captured over ssh
// may have a login banner before it, and a farewell after.
func findDocument(content string) (data json.RawMessage, err error) {
	switch starts := documentStart.FindAllStringIndex(content, 2); len(starts) {
	case 0: // Some tool may have put the keys in another order.
		return []byte(content), nil
	case 1:
		err = json.NewDecoder(strings.NewReader(content[starts[0][0]:])).Decode(&data)
		return data, err
	}
	return nil, errors.New("it holds more than one run's output; save each in a file of its own")
}

// ErrUnknownBackend is for a result that a later version of semaconf may have written.
var ErrUnknownBackend = errors.New("upgrade semaconf")

var isName = regexp.MustCompile(`^[A-Za-z0-9._+-]{0,64}$`).MatchString

// Validate checks that a probe could have given r.
func Validate(r Result) error {
	p, ok := port.Parse(r.Target)
	switch c := r.Costs; {
	case !ok:
		return fmt.Errorf("target %q is not GOOS/GOARCH", text.Clip(r.Target, 60))
	case !r.Verdict.Conclusive() && r.Verdict != Blocked && r.Verdict != Skipped:
		return fmt.Errorf("unknown verdict %q", text.Clip(string(r.Verdict), 60))
	case !p.Has(r.Backend()) && (r.Backend() != port.Backend{Kind: port.None} || r.Verdict != Skipped):
		return fmt.Errorf("%s has no back end %q in this version; %w", p, text.Clip(r.Backend().String(), 60), ErrUnknownBackend)
	case !isName(r.Step) || !isName(r.Errno) || !isName(r.Runner) || !isName(r.Digest):
		return errors.New("its step, errno, runner or digest is not a plain name")
	case r.Verdict.Conclusive() && r.Runner == "":
		return errors.New("it has a verdict but no runner")
	case slices.ContainsFunc(r.Link, func(flag string) bool { return !slices.Contains(port.LinkFlags, flag) }):
		return fmt.Errorf("a link flag is not one of %s", strings.Join(port.LinkFlags, ", "))
	case c != nil && min(c.Bytes, c.Descriptors+1, c.Mappings+1, c.SysVSets) < 0:
		return errors.New("a cost is negative")
	}
	return nil
}
