//go:build linux && sema_faults

package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/semaconf/semaconf/internal/testenv"
	"github.com/semaconf/semaconf/templates/internal/sematest"
)

// A lifeModel drives agents through random steps on one path, and holds each
// answer to what the rules of a set's life allow. Sets are known by their tokens.
type lifeModel struct {
	*testing.T
	random *rand.Rand
	path   string
	agents []agent
	open   []string // for each agent, the set that it has open

	current string               // the set at the path
	removed map[string]bool      // sets that Remove may have ended
	moved   []string             // sets that were renamed, and not yet displaced
	doomed  map[string]time.Time // sets that were deleted or displaced, and when
	rescues []func()
}

func (m *lifeModel) start(i int) {
	m.agents[i], m.open[i] = startAgent(m.T, m.path, 0), ""
	if i == 0 { // One agent is in a container with its own boot ID.
		m.agents[i].bootAt(time.Now().Add(time.Hour))
	}
}

func (m *lifeModel) inUse(token string) bool { return token != "" && slices.Contains(m.open, token) }

// begin sends agent i one of the calls that create, open or remove.
func (m *lifeModel) begin(i int) (call string) {
	if call = []string{"either", "either", "either", "create", "remove"}[m.random.IntN(5)]; call == "remove" {
		m.removed[m.current] = true
	} else if m.open[i] != "" {
		m.agents[i].want("ok", "close")
		m.open[i] = ""
	}
	m.agents[i].send(call)
	return call
}

// finish checks agent i's answer against the allowed classes.
func (m *lifeModel) finish(i int, call string, allowed ...string) {
	got := m.agents[i].answer()
	if !slices.Contains(allowed, got.class) {
		m.Fatalf("%s: got %v, want one of %q", call, got, allowed)
	}
	if got.class == "ok" && call != "remove" {
		m.open[i] = got.text
	}
}

// settle reads which set is at the path. One that is in use may have gone only by Remove (rule 1).
func (m *lifeModel) settle() {
	now := readToken(m.T, m.path)
	if now != m.current && m.inUse(m.current) && !m.removed[m.current] {
		m.Fatal("a set that is in use was replaced")
	}
	if m.current = now; now != "" && len(m.moved) > 0 {
		time.Sleep(noticeTime) // The users of a renamed set can only hear of a new one that stays.
		for _, token := range m.moved {
			m.doomed[token] = time.Now().Add(-noticeTime)
		}
		m.moved = nil
	}
}

// call makes one call with no interference. Whatever came before, it must work (rule 4).
func (m *lifeModel) call(i int) {
	call := m.begin(i)
	switch alive := m.inUse(m.current) && !m.removed[m.current]; {
	case call == "remove" && m.current == "":
		m.finish(i, call, "absent")
	case call == "create" && alive:
		m.finish(i, call, "exists")
	case call == "create" && m.current != "":
		m.finish(i, call, "exists", "ok")
	default:
		m.finish(i, call, "ok")
	}
	if m.settle(); call == "either" && m.open[i] != m.current || call == "remove" && m.current != "" {
		m.Fatalf("after %s the agent has %q and the path %q", call, m.open[i], m.current)
	}
}

// interrupt kills or stops agent i inside a call. Behind a stopped one, a call may give up but not hang (rule 3).
func (m *lifeModel) interrupt(i int, kill bool) {
	call := m.begin(i)
	spinFor(time.Duration(m.random.IntN(1500)) * time.Microsecond)
	if kill {
		m.agents[i].Kill()
		m.start(i)
		m.settle()
		return
	}
	m.agents[i].stop()
	j := (i + 1) % len(m.agents)
	other := m.begin(j)
	m.finish(j, other, "ok", "exists", "absent", "deadline")
	m.agents[i].resume()
	m.finish(i, call, "ok", "exists", "absent", "deadline")
	if call == "remove" || other == "remove" {
		m.removed[m.open[i]], m.removed[m.open[j]] = true, true
	} else if m.open[i] != "" && m.open[j] != "" && m.open[i] != m.open[j] {
		m.Fatal("two callers got different sets")
	}
	m.settle()
}

// displace deletes or renames the set's file, as an administrator might.
func (m *lifeModel) displace(rename bool) {
	if m.current == "" {
		return
	}
	m.rescues = append(m.rescues, rescue(m.T, m.path))
	_ = os.Remove(hiddenStem(filepath.Dir(m.path)) + ".new") // A killed creator may have left a second name.
	if rename {
		sematest.Must(m, os.Rename(m.path, filepath.Join(m.TempDir(), "renamed")))
		m.moved = append(m.moved, m.current)
	} else {
		sematest.Must(m, os.Remove(m.path))
		m.doomed[m.current] = time.Now()
	}
	m.current = ""
}

// use checks that agent i hears of its set's end in time, and of nothing else (rule 2).
func (m *lifeModel) use(i int) {
	token := m.open[i]
	if token == "" {
		return
	}
	when, doomed := m.doomed[token]
	overdue := doomed && time.Since(when) >= noticeTime
	switch got := m.agents[i].do("value"); {
	case got.class == "ok" && !overdue && (token == m.current || doomed || slices.Contains(m.moved, token)):
	case got.class == "removed" && (doomed || m.removed[token]):
	default:
		m.Fatalf("set %s (doomed: %t, at the path: %t) gave %v", token, doomed, token == m.current, got)
	}
}

func runLifeModel(t *testing.T, steps int) {
	withSharedFolder(t, func(t *testing.T, dir string) {
		m := &lifeModel{
			T: t, random: rand.New(rand.NewPCG(7, 8)), path: filepath.Join(dir, "set"),
			agents: make([]agent, 4), open: make([]string, 4), removed: map[string]bool{}, doomed: map[string]time.Time{},
		}
		for i := range m.agents {
			m.start(i)
		}
		for step := range steps {
			switch i, roll := m.random.IntN(len(m.agents)), m.random.IntN(100); {
			case step%200 == 100: // A rename is rare, because checking it takes seconds.
				m.agents[i].want("ok", "either")
				m.open[i] = readToken(t, m.path)
				m.settle()
				m.displace(true)
			case roll < 4:
				m.displace(false)
			case roll < 16:
				m.interrupt(i, roll < 12)
			case roll < 24 && m.open[i] != "":
				m.agents[i].want("ok", "close")
				m.open[i] = ""
			default:
				m.call(i)
			}
			for i := range m.agents {
				m.use(i)
			}
		}
		m.agents[1].do("remove")
		for _, remove := range m.rescues {
			remove()
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("files left behind: %v", left)
		}
		removeGlibcTemps(t)
		t.Log(fmt.Sprint(steps, " operations, ", len(m.rescues), " sets deleted or renamed"))
	})
}

func TestLifeFollowsTheModel(t *testing.T) { runLifeModel(t, 200) }

// It takes one step for each thousand of SEMA_SOAK_OPS.
func TestSoakLife(t *testing.T) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv("SEMA_SOAK_OPS"), "100000"))
	testenv.Must(t, err)
	runLifeModel(t, total/1000)
}
