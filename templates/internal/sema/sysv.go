//go:build unix && sema_sysv

package sema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

// System V semaphores. A set is one or more kernel sets, whose keys count up
// from a random one. Semaphore 0 of each holds a random mark, so a kernel set
// is taken for ours only if its key, mark and owner all agree with the file.

const (
	backendKind = "sysv"
	backendVia  = sysvVia
)

var backendSleeps = sysvHasTimedWait

func backendABI() string {
	if backendSleeps {
		return "sysv"
	}
	return "sysv poll"
}

func backendSlotSize() int  { return pollSlotSize() }
func backendStateSize() int { return 0 }

// sysvMaxSpan keeps a kernel set, with its mark, within Linux's default SEMMSL.
const sysvMaxSpan = 31999

type semHandle struct{ sysvSem }

func (s *semState) sysPost() error {
	if sysvChecksMax {
		return s.raise()
	}
	return s.checkedPost(s.raise)
}

// zero is the only user of SETVAL. Big-endian systems read SETVAL's value from
// the other half of union semun, but zero is the same in both halves.
func (h *semHandle) zero() error {
	_, errno := semctl(h.id, h.num, semSetVal, nil)
	return callError("semctl", errno)
}

func (h *semHandle) identity() Identity { return Identity{ID: int(h.id), Index: int(h.num)} }

func findObject(f *semFile, i int) error {
	if f.Span == 0 {
		return semSetNoun.gone() // This is a draft whose maker died before it made any kernel set.
	} else if f.Span > sysvMaxSpan {
		return f.noun.damaged("the file's header is damaged")
	}
	_, err := findKernelSet(f, i/int(f.Span), false)
	return err
}

// objectHome names the calling thread's IPC namespace, where there are such things.
func objectHome() string { return "/proc/thread-self/ns/ipc" }

func isRemovedErrno(err error) bool { return isSysvSetGone(err) }

// key returns a kernel set's key. It is positive, so it is never IPC_PRIVATE and fits any key_t.
func (h *semHeader) key(set int) int32 { return int32((h.Token>>16+uint64(set))%(1<<31-1)) + 1 }

func (h *semHeader) mark() uint16 { return uint16(h.Token%backendMaxValue) + 1 }

func (h *semHeader) kernelSets() int {
	if h.Span == 0 {
		return 0 // This is a draft whose maker died before it made any kernel set.
	}
	return int((uint64(h.Len) + uint64(h.Span) - 1) / uint64(h.Span))
}

func createHandles(f *semFile, sems []semState, c Config) error {
	for span, keysTried := semMin(c.Len, sysvMaxSpan), 1; ; keysTried++ {
		f.Span = uint32(span)
		if _, err := f.fd.WriteAt(f.encode(), 0); err != nil {
			return explainFileError(err)
		}
		err := createKernelSets(f, c)
		switch {
		case err == nil:
			if err = openHandles(f, sems); err != nil {
				_ = destroyObjects(f, true) // The earlier error is the one to report.
			}
			return err
		case (errors.Is(err, syscall.EEXIST) || errors.Is(err, syscall.EACCES) && isSemget(err)) && keysTried < 1000:
			f.semHeader = newSemHeader(c.Len, f.owner(), semABI()) // Another program has the key, so pick a new one.
		case errors.Is(err, syscall.EINVAL) && isSemget(err) && span > 1:
			span = largestSpan(f.key(0), span)
		default:
			return explainSemget(err)
		}
	}
}

// createKernelSets makes all of the kernel sets, or none.
func createKernelSets(f *semFile, c Config) (err error) {
	var made []int32
	defer func() {
		for i := len(made) - 1; i >= 0 && err != nil; i-- {
			_, _ = semctl(made[i], 0, ipcRemove, nil) // The earlier error is the one to report.
		}
	}()
	values := make([]uint16, 1+f.Span)
	for i := range values {
		values[i] = uint16(c.Value)
	}
	values[0] = f.mark()
	for left := c.Len; left > 0; left -= int(f.Span) {
		id, errno := semget(f.key(len(made)), 1+semMin(left, int(f.Span)), ipcCreate|ipcExcl|int(c.Mode&0o666))
		if errno == syscall.EINVAL { // Outside Linux, this may mean that a smaller set has the key.
			if _, other := semget(f.key(len(made)), 0, 0); other == 0 || other == syscall.EACCES {
				errno = syscall.EEXIST
			}
		}
		if errno != 0 {
			return callError("semget", errno)
		}
		made = append(made, id)
		if _, errno := semctl(id, 0, semSetAll, unsafe.Pointer(&values[0])); errno != 0 {
			return callError("semctl", errno)
		}
	}
	return nil
}

// largestSpan finds, by trying, the most that a kernel set can hold beside its
// mark. There is no portable way to read SEMMSL. It returns at least 1.
func largestSpan(key int32, tooBig int) int {
	fits := 1
	for tooBig-fits > 1 {
		try := (fits + tooBig) / 2
		id, errno := semget(key, 1+try, ipcCreate|ipcExcl|0o600)
		if errno == 0 {
			_, _ = semctl(id, 0, ipcRemove, nil) // Removing a set that we have just made cannot fail.
		}
		if errno == syscall.EINVAL {
			tooBig = try
		} else {
			fits = try
		}
	}
	return fits
}

func isSemget(err error) bool {
	var call *os.SyscallError
	return errors.As(err, &call) && call.Syscall == "semget"
}

func explainSemget(err error) error {
	var limit string
	switch {
	case !isSemget(err):
		return err
	case errors.Is(err, syscall.ENOSPC):
		limit = "this is not the disk: the limit on System V semaphore sets (SEMMNI) or on semaphores in all (SEMMNS) is reached"
	case errors.Is(err, syscall.EINVAL):
		limit = "the limit on System V semaphores in one set (SEMMSL) is below 2"
	case errors.Is(err, syscall.ENOMEM):
		limit = "the kernel has no memory for System V semaphores"
	default:
		return err
	}
	limit += "; see " + sysvSetting()
	if now, _ := os.ReadFile("/proc/sys/kernel/sem"); len(now) > 0 {
		limit += fmt.Sprintf(", now %q (SEMMSL SEMMNS SEMOPM SEMMNI)", strings.Join(strings.Fields(string(now)), " "))
	}
	return fmt.Errorf("%w: %w: %s", ErrExhausted, err, limit)
}

func sysvSetting() string {
	switch runtime.GOOS {
	case "linux", "android":
		return "sysctl kernel.sem"
	case "darwin", "ios":
		return "sysctl kern.sysv.semmni and kern.sysv.semmns"
	case "openbsd":
		return "sysctl kern.seminfo.semmni and kern.seminfo.semmns"
	case "freebsd", "dragonfly", "netbsd":
		return "sysctl kern.ipc.semmni and kern.ipc.semmns"
	case "solaris", "illumos":
		return "the resource controls project.max-sem-ids and process.max-sem-nsems"
	}
	return "ipcs -s for the sets in use"
}

// findKernelSet returns ErrRemoved unless kernel set i exists and is ours.
// If f is a draft, its maker may have died before it set the mark.
func findKernelSet(f *semFile, i int, draft bool) (int32, error) {
	id, errno := semget(f.key(i), 0, 0)
	if errno == syscall.ENOENT {
		return 0, semSetNoun.gone()
	} else if errno != 0 {
		return 0, callError("semget", errno)
	}
	var owner uint32
	mark, errno := semctl(id, 0, semGetVal, nil)
	if errno == 0 {
		owner, errno = kernelSetOwner(id)
	}
	switch err := callError("semctl", errno); {
	case errno == syscall.EACCES && f.Owner == currentUser(): // We can always read our own sets, so this one is another user's.
		return 0, &semCausedError{semSetNoun.gone(), err}
	case isRemovedErrno(err):
		return 0, semSetNoun.gone()
	case err != nil:
		return 0, err
	case mark != int(f.mark()) && (!draft || mark != 0):
		return 0, semSetNoun.gone()
	}
	want := f.Owner
	if runtime.GOOS == "dragonfly" { // DragonFly's ipc_perm has had 16-bit user IDs.
		owner, want = owner&0xffff, want&0xffff
	}
	if owner != want {
		return 0, fmt.Errorf("%w: System V set %d belongs to user %d, but the file to user %d", fs.ErrPermission, id, owner, want)
	}
	return id, nil
}

func openHandles(f *semFile, sems []semState) (err error) {
	var id int32
	for i, span := 0, int(f.Span); i < len(sems); i++ {
		if i%span == 0 {
			if id, err = findKernelSet(f, i/span, false); err != nil {
				return err
			}
		}
		sems[i].semHandle = semHandle{sysvSem{id: id, num: uint16(1 + i%span)}}
	}
	return nil
}

func closeHandles([]semState) {}

func destroyObjects(f *semFile, draft bool) error {
	for i := 0; i < f.kernelSets(); i++ {
		id, err := findKernelSet(f, i, draft)
		if err == nil {
			_, errno := semctl(id, 0, ipcRemove, nil)
			err = callError("semctl", errno)
		}
		if err != nil && !errors.Is(err, ErrRemoved) && !isRemovedErrno(err) {
			return err
		}
	}
	return nil
}
