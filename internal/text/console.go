package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

// A Console sends results to Out, and progress and warnings to Err.
// It is safe for use by many goroutines.
type Console struct {
	Out, Err io.Writer
	Colour   bool // Out takes colour codes
	Live     bool // Err is a terminal, so progress can rewrite one line
	Width    int  // of that terminal

	// Program returns what the user types to start semaconf. If it is set, the
	// commands that notes suggest are spelt with it.
	Program func() string

	mu      sync.Mutex
	showing bool
	failed  error
}

// NewConsole returns a Console on the standard streams.
func NewConsole(isTerminal func(*os.File) bool) *Console {
	capable := os.Getenv("TERM") != "dumb"
	return &Console{
		Out:    os.Stdout,
		Err:    os.Stderr,
		Colour: capable && os.Getenv("NO_COLOR") == "" && isTerminal(os.Stdout) && enableColour(os.Stdout),
		Live:   capable && isTerminal(os.Stderr),
		Width:  Screen,
	}
}

// Printf prints a result.
func (c *Console) Printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if _, err := fmt.Fprintf(c.Out, format, args...); err != nil && c.failed == nil {
		c.failed = err
	}
}

// Notef prints a line on Err. Only for a terminal is it broken to fit, as logs are searched by line.
func (c *Console) Notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if c.Program != nil && strings.Contains(note, "`semaconf ") {
		note = strings.ReplaceAll(note, "`semaconf ", "`"+c.Program()+" ")
	}
	lines := strings.Split(Lines(note), "\n")
	for i, line := range lines {
		if c.Live && width(line) > c.Width {
			lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + strings.ReplaceAll(Fit(c.Width-4, line), "\n", "\n    ")
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = fmt.Fprintln(c.Err, strings.Join(lines, "\n")) // There is nowhere to report a failure.
}

// Warnf prints a warning.
func (c *Console) Warnf(format string, args ...any) {
	c.Notef("semaconf: warning: "+format, args...)
}

// Status shows on a terminal what is going on, until the next thing is printed.
func (c *Console) Status(format string, args ...any) {
	if !c.Live {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = io.WriteString(c.Err, Clip(fmt.Sprintf(format, args...), max(c.Width-4, 10)))
	c.showing = true
}

// Progress is Status on a terminal, and a plain line elsewhere.
func (c *Console) Progress(format string, args ...any) {
	if c.Live {
		c.Status(format, args...)
	} else {
		c.Notef(format, args...)
	}
}

// Close erases the status, and reports whether any result was lost.
func (c *Console) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	return c.failed
}

// erase uses spaces, not an escape code, so that NO_COLOR output has none.
func (c *Console) erase() {
	if c.showing {
		_, _ = io.WriteString(c.Err, "\r"+strings.Repeat(" ", max(c.Width-1, 13))+"\r")
		c.showing = false
	}
}

var colours = map[string]string{
	"works": "32", "probed": "32", "emulated": "36", "unsupported": "31", "broken": "31",
	"blocked": "33", "assumed": "33", "skipped": "2",
}

// Paint colours a verdict or a kind of evidence, if Out takes colour.
func (c *Console) Paint(word string) string {
	if code := colours[word]; c.Colour && code != "" {
		return "\x1b[" + code + "m" + word + "\x1b[0m"
	}
	return word
}
