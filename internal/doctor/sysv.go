package doctor

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/semaconf/semaconf/internal/port"
	"github.com/semaconf/semaconf/internal/text"
)

const noLimit = math.MaxInt32

// sysv is the System V limits and their use.
type sysv struct {
	port               port.Port
	msl, mns, opm, mni int64
	usedSets, usedSems int64
	idleSets           int64 // counted only on Linux
}

var sysctlPrefix = map[string]string{
	"darwin": "kern.sysv.", "freebsd": "kern.ipc.", "dragonfly": "kern.ipc.", "netbsd": "kern.ipc.", "openbsd": "kern.seminfo.",
}

func (m machine) readSysV() (sysv, error) {
	s := sysv{port: m.port, msl: noLimit, mns: noLimit, mni: noLimit}
	var errs [4]error
	switch prefix := sysctlPrefix[m.port.OS]; {
	case m.port.HasTag("linux"):
		return m.readLinuxSysV()
	case prefix != "":
		s.mni, errs[0] = m.sysctl(prefix + "semmni")
		s.mns, errs[1] = m.sysctl(prefix + "semmns")
		if m.port.OS == "netbsd" {
			s.msl = 60 // NetBSD's SEMMSL is fixed when the kernel is built.
		} else {
			s.msl, errs[2] = m.sysctl(prefix + "semmsl")
		}
	case m.port.HasTag("solaris"):
		s.mni, errs[0] = m.resourceControl("project.max-sem-ids")
		s.msl, errs[1] = m.resourceControl("process.max-sem-nsems")
	case m.port.OS == "aix":
		s.mni, s.msl = 1048576, 65535 // IBM's manual gives these as fixed.
	default:
		return s, errors.New("it has no System V limits to read")
	}
	// POSIX fixes this listing: a row for each set, from "s" to its size.
	var listing string
	listing, errs[3] = m.run("ipcs", "-sb")
	for line := range strings.Lines(listing) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == "s" {
			size, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
			s.usedSets, s.usedSems = s.usedSets+1, s.usedSems+size
		}
	}
	return s, errors.Join(errs[:]...)
}

func (m machine) readLinuxSysV() (sysv, error) {
	content, err := m.readFile("proc/sys/kernel/sem")
	limits, err := numbers(4, content, err)
	if err != nil {
		return sysv{}, err
	}
	s := sysv{port: m.port, msl: limits[0], mns: limits[1], opm: limits[2], mni: limits[3]}
	listing, err := m.readFile("proc/sysvipc/sem")
	for line := range strings.Lines(listing) {
		if row, err := numbers(4, line, nil); err == nil { // The columns are key, ID, mode and size.
			s.usedSets, s.usedSems = s.usedSets+1, s.usedSems+row[3]
		}
		if row, err := numbers(9, line, nil); err == nil && time.Since(time.Unix(row[8], 0)) > time.Hour { // This is the last semop.
			s.idleSets++
		}
	}
	return s, err
}

// resourceControl returns the lowest value of a Solaris resource control.
// A row that names no privilege gives the usage, not a limit.
func (m machine) resourceControl(name string) (int64, error) {
	out, err := m.run("prctl", "-P", "-n", name, "-i", "process", strconv.Itoa(os.Getpid()))
	lowest := int64(-1)
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == name && slices.Contains([]string{"basic", "privileged", "system"}, words[1]) {
			if n, err := strconv.ParseInt(words[2], 10, 64); err == nil && (lowest < 0 || n < lowest) {
				lowest = n
			}
		}
	}
	if err == nil && lowest < 0 {
		err = fmt.Errorf("prctl gave no value for %s", name)
	}
	return lowest, err
}

// linuxMaxSets is the highest SEMMNI that Linux accepts.
const linuxMaxSets = 32768

// needed returns the limits with which n semaphores fit. Like Create, it
// fills each kernel set, and counts one more semaphore in each for its stamp.
func (s sysv) needed(n int64) (msl, mns, mni int64) {
	span := min(n, maxSpan, s.msl-1)
	msl = 2
	if span < 1 || s.port.HasTag("linux") && s.usedSets+ceilDiv(n, span) > linuxMaxSets {
		span = min(n, maxSpan)
		msl = span + 1
	}
	sets := ceilDiv(n, span)
	return msl, s.usedSems + n + sets, s.usedSets + sets
}

func (s sysv) limits(n int64) (limits []Limit) {
	msl, mns, mni := s.needed(n)
	for _, l := range []Limit{
		{"SEMMNI (sets)", s.mni, s.usedSets, mni},
		{"SEMMNS (semaphores)", s.mns, s.usedSems, mns},
		{"SEMMSL (semaphores in a set)", s.msl, 0, msl},
	} {
		if l.Value != noLimit {
			limits = append(limits, l)
		}
	}
	return limits
}

// stranded advises looking for sets that no program wants, if others' sets are what leaves no room for n.
func (s sysv) stranded(n int64) []string {
	if _, mns, mni := s.needed(n); s.usedSets == 0 || mns <= s.mns && mni <= s.mni {
		return nil
	}
	advice := "Deleting a set's file with rm, instead of `semaconf remove`, strands its semaphores. " +
		"`ipcs -s -t` lists each set with its last use, and `ipcrm -s ID` removes one that no program wants."
	if s.port.HasTag("linux") {
		advice = fmt.Sprintf("In the last hour no process has taken from or posted to %d of the %s in use. ", s.idleSets, text.Count(int(s.usedSets), "set")) + advice
	}
	return []string{advice}
}

func (s sysv) remedy(n int64) (commands []string) {
	msl, mns, mni := s.needed(n)
	if s.port.HasTag("linux") {
		values := fmt.Sprint(max(s.msl, msl), max(s.mns, mns), max(s.opm, 1), max(s.mni, mni))
		return []string{
			fmt.Sprintf(`sysctl -w kernel.sem="%s"`, values),
			fmt.Sprintf(`echo "kernel.sem = %s" > /etc/sysctl.d/90-semaphores.conf  # to keep it after a reboot`, values),
		}
	}
	for _, l := range []struct {
		name, control string
		have, want    int64
	}{{"semmni", "project.max-sem-ids", s.mni, mni}, {"semmns", "", s.mns, mns}, {"semmsl", "process.max-sem-nsems", s.msl, msl}} {
		setting := fmt.Sprintf("%s%s=%d", sysctlPrefix[s.port.OS], l.name, l.want)
		switch goos := s.port.OS; {
		case l.want <= l.have:
		case goos == "aix":
			commands = append(commands, "ipcs -s  # the limits are fixed; remove sets that are not in use with ipcrm")
		case s.port.HasTag("solaris"):
			commands = append(commands, fmt.Sprintf(`projmod -s -K "%s=(privileged,%d,deny)" "$(id -p | sed 's/.*(\(.*\))$/\1/')"  # then log in again`, l.control, l.want))
		case (goos == "freebsd" || goos == "dragonfly") && l.name != "semmsl":
			commands = append(commands, fmt.Sprintf("echo %s >> /boot/loader.conf  # then reboot", setting))
		case goos == "darwin":
			commands = append(commands, fmt.Sprintf("sysctl -w %s  # refused once any set has been made, so do it at boot", setting))
		default:
			commands = append(commands, fmt.Sprintf("sysctl -w %s && echo %[1]s >> /etc/sysctl.conf", setting))
		}
	}
	return commands
}
