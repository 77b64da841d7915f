//go:build unix || windows

package probe

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/semaconf/semaconf/templates/internal/harness"
	"github.com/semaconf/semaconf/templates/internal/program"
	"github.com/semaconf/semaconf/templates/internal/set"
)

// servePeer answers each line of input with a post. It opens the set only
// when first asked, by which time the parent is blocked.
func servePeer(b program.Build, path string) {
	var s *set.Set
	fmt.Println("ok")
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var err error
		if s == nil {
			s, err = b.Open(path)
		}
		if err == nil {
			err = s.At(0).Post()
		}
		if err != nil {
			f := judge(b.Kind, err)
			fmt.Printf("%q %q %q %q\n", f.verdict, f.errno, f.lacks, "in a second process: "+f.detail)
			return
		}
		fmt.Println("ok")
	}
}

// A peer is the parent's side of servePeer.
type peer struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
	stderr bytes.Buffer
}

func startPeer(selector []string, args ...string) (*peer, error) {
	p := &peer{}
	if err := p.start(selector, args); err != nil {
		return nil, &failure{verdict: "blocked", errno: errnoName(err), detail: "cannot start a second process: " + err.Error()}
	}
	if !p.out.Scan() {
		return nil, &failure{verdict: "blocked", detail: "a second process did not start: " + p.lastWords()}
	}
	return p, nil
}

func (p *peer) start(selector, args []string) error {
	self, err := harness.SelfCommand()
	if err != nil {
		return err
	}
	p.cmd = exec.Command(self[0], slices.Concat(self[1:], selector, args)...)
	p.cmd.Stderr = &p.stderr
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.out = bufio.NewScanner(out)
	return p.cmd.Start()
}

func (p *peer) post() error {
	_, _ = fmt.Fprintln(p.in) // If the peer is dead, the next read fails.
	for p.out.Scan() {
		if p.out.Text() == "ok" {
			return nil
		}
		f := &failure{}
		if _, err := fmt.Sscanf(p.out.Text(), "%q %q %q %q", &f.verdict, &f.errno, &f.lacks, &f.detail); err == nil {
			return f
		}
	}
	words := p.lastWords()
	f := &failure{verdict: "blocked", detail: "a second process died while posting: " + words}
	switch {
	case strings.Contains(words, "SIGSYS"), strings.Contains(words, "bad system call"):
		f.verdict, f.errno = "unsupported", "SIGSYS"
	case strings.Contains(words, "SIGSEGV"): // The sem_t points into the memory of the process that made it.
		f.verdict, f.errno = "broken", "SIGSEGV"
	}
	return f
}

func (p *peer) finish() error {
	_ = p.in.Close() // If the peer has failed, Wait reports it.
	return p.cmd.Wait()
}

func (p *peer) lastWords() string {
	err := p.finish()
	line, _, _ := strings.Cut(p.stderr.String(), "\n")
	return fmt.Sprintf("%v: %s", err, line)
}

func (p *prober) killPeer() {
	if peer := p.peer.Load(); peer != nil {
		_ = peer.cmd.Process.Kill() // The peer has usually finished already.
		_, _ = peer.cmd.Process.Wait()
	}
}
