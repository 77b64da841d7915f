//go:build unix

// Package sysv is the back end for System V semaphores. A set is one or more kernel sets, whose
// keys count up from a random one. Semaphore 0 of each holds a random number, the stamp.
// A kernel set is taken for ours only if its key, stamp and owner all agree with the file.
package sysv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
	"github.com/semaconf/semaconf/templates/internal/file"
	"github.com/semaconf/semaconf/templates/internal/set"
	"github.com/semaconf/semaconf/templates/internal/sys"
	"github.com/semaconf/semaconf/templates/internal/sys/sysvsem"
	"github.com/semaconf/semaconf/templates/internal/waiter"
)

// MaxValue is the highest count.
const MaxValue = set.MaxValue

// maxSpan keeps a kernel set, with its stamp, within Linux's default SEMMSL.
const maxSpan = 31999

// interrupter is nil except on Linux.
var interrupter waiter.Interrupter

// Backend implements [set.Backend].
type Backend struct{ Calls sysvsem.Calls }

func (Backend) Traits() set.Traits {
	t := set.Traits{
		ABI:         "sysv",
		MaxValue:    MaxValue,
		StopsAtMax:  sysvsem.StopsAtMax(),
		TimedWait:   sysvsem.HasTimedWait(),
		Interrupter: interrupter,
		Home:        "/proc/thread-self/ns/ipc", // This is the calling thread's IPC namespace, where there are such things.
		IsGone:      sysvsem.IsGone,
	}
	if !t.TimedWait {
		t.ABI = "sysv poll"
	}
	return t
}

type handle struct{ sysvsem.Sem }

// Zero is the only user of SETVAL. Big-endian systems read SETVAL's value from
// the other half of union semun, but zero is the same in both halves.
func (h *handle) Zero() error {
	_, errno := h.Calls.Control(h.ID, h.Num, h.Calls.Dialect().SetVal, nil)
	return sys.Error("semctl", errno)
}

func (h *handle) Identity() base.Identity { return base.Identity{ID: int(h.ID), Index: int(h.Num)} }
func (h *handle) Close()                  {}

func (b Backend) Find(f *file.File, i int) error {
	if f.Span == 0 {
		return set.Noun.Gone() // This is a draft whose maker died before it made any kernel set.
	} else if f.Span > maxSpan {
		return f.Noun.Damaged("the file's header is damaged")
	}
	_, err := b.findKernelSet(f, i/int(f.Span), false)
	return err
}

// Key returns a kernel set's key. It is positive, so it is never IPC_PRIVATE and fits any key_t.
func Key(f *file.File, i int) int32 { return int32((f.Token>>16+uint64(i))%(1<<31-1)) + 1 }

func stampOf(f *file.File) uint16 { return uint16(f.Token%MaxValue) + 1 }

func kernelSets(f *file.File) int {
	if f.Span == 0 {
		return 0 // This is a draft whose maker died before it made any kernel set.
	}
	return int((uint64(f.Len) + uint64(f.Span) - 1) / uint64(f.Span))
}

func (b Backend) Create(s *set.Set) error {
	f, c := s.File, s.Config
	for span, keysTried := base.Min(c.Len, maxSpan), 1; ; keysTried++ {
		f.Span = uint32(span)
		if _, err := f.FD.WriteAt(f.Encode(), 0); err != nil {
			return file.Sys.Explain(err)
		}
		err := b.createKernelSets(f, c)
		switch {
		case err == nil:
			if err = b.Open(s); err != nil {
				_ = b.Destroy(f, true) // The earlier error is the one to report.
			}
			return err
		case (errors.Is(err, syscall.EEXIST) || errors.Is(err, syscall.EACCES) && isSemget(err)) && keysTried < 1000:
			f.Token = file.NewToken() // Another program has the key, so pick a new one.
		case errors.Is(err, syscall.EINVAL) && isSemget(err) && span > 1:
			span = b.largestSpan(Key(f, 0), span)
		default:
			return explainSemget(err)
		}
	}
}

// createKernelSets makes all of the kernel sets, or none.
func (b Backend) createKernelSets(f *file.File, c base.Config) (err error) {
	d := b.Calls.Dialect()
	var made []int32
	defer func() {
		for i := len(made) - 1; i >= 0 && err != nil; i-- {
			_ = b.remove(made[i]) // The earlier error is the one to report.
		}
	}()
	values := make([]uint16, 1+f.Span)
	values[0] = stampOf(f)
	for left := c.Len; left > 0; left -= int(f.Span) {
		for i := 0; i < base.Min(left, int(f.Span)); i++ {
			values[1+i] = uint16(c.ValueAt(c.Len - left + i))
		}
		id, errno := b.Calls.Get(Key(f, len(made)), 1+base.Min(left, int(f.Span)), d.Create|d.Excl|int(c.Mode&0o666))
		if errno == syscall.EINVAL { // Outside Linux, this may mean that a smaller set has the key.
			if _, other := b.Calls.Get(Key(f, len(made)), 0, 0); other == 0 || other == syscall.EACCES {
				errno = syscall.EEXIST
			}
		}
		if errno != 0 {
			return sys.Error("semget", errno)
		}
		made = append(made, id)
		if _, errno := b.Calls.Control(id, 0, d.SetAll, unsafe.Pointer(&values[0])); errno != 0 {
			return sys.Error("semctl", errno)
		}
	}
	return nil
}

// largestSpan finds, by trying, the most that a kernel set can hold beside its
// stamp. There is no portable way to read SEMMSL. It returns at least 1.
func (b Backend) largestSpan(key int32, tooBig int) int {
	d, fits := b.Calls.Dialect(), 1
	for tooBig-fits > 1 {
		try := (fits + tooBig) / 2
		id, errno := b.Calls.Get(key, 1+try, d.Create|d.Excl|0o600)
		if errno == 0 {
			_ = b.remove(id) // Removing a set that we have just made cannot fail.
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
	limit += "; see " + setting()
	if now, _ := os.ReadFile("/proc/sys/kernel/sem"); len(now) > 0 {
		limit += fmt.Sprintf(", now %q (SEMMSL SEMMNS SEMOPM SEMMNI)", strings.Join(strings.Fields(string(now)), " "))
	}
	return fmt.Errorf("%w: %w: %s", base.ErrExhausted, err, limit)
}

func setting() string {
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
// If f is a draft, its maker may have died before it set the stamp.
func (b Backend) findKernelSet(f *file.File, i int, draft bool) (int32, error) {
	id, errno := b.Calls.Get(Key(f, i), 0, 0)
	if errno == syscall.ENOENT {
		return 0, set.Noun.Gone()
	} else if errno != 0 {
		return 0, sys.Error("semget", errno)
	}
	d := b.Calls.Dialect()
	var stat [64]uint32 // This is larger than any struct semid_ds.
	stamp, errno := b.Calls.Control(id, 0, d.GetVal, nil)
	if errno == 0 {
		_, errno = b.Calls.Control(id, 0, d.Stat, unsafe.Pointer(&stat))
	}
	switch err := sys.Error("semctl", errno); {
	case errno == syscall.EACCES && f.Maker == file.Sys.User(): // We can always read our own sets, so this one is another user's.
		return 0, base.Caused(set.Noun.Gone(), err)
	case sysvsem.IsGone(err):
		return 0, set.Noun.Gone()
	case err != nil:
		return 0, err
	case stamp != int(stampOf(f)) && (!draft || stamp != 0):
		return 0, set.Noun.Gone()
	}
	owner, want := stat[d.OwnerOffset/4], f.Maker
	if runtime.GOOS == "dragonfly" { // DragonFly's ipc_perm has had 16-bit user IDs.
		owner, want = owner&0xffff, want&0xffff
	}
	if owner != want {
		return 0, fmt.Errorf("%w: System V set %d belongs to user %d, but the file to user %d", fs.ErrPermission, id, owner, want)
	}
	return id, nil
}

func (b Backend) Open(s *set.Set) (err error) {
	var id int32
	handles, span := make([]handle, len(s.Sems)), int(s.File.Span)
	for i := range handles {
		if i%span == 0 {
			if id, err = b.findKernelSet(s.File, i/span, false); err != nil {
				return err
			}
		}
		handles[i].Sem = sysvsem.Sem{Calls: b.Calls, ID: id, Num: uint16(1 + i%span)}
		s.Sems[i].Handle = &handles[i]
	}
	return nil
}

func (b Backend) remove(id int32) error {
	_, errno := b.Calls.Control(id, 0, b.Calls.Dialect().Remove, nil)
	return sys.Error("semctl", errno)
}

func (b Backend) Destroy(f *file.File, draft bool) error {
	for i := 0; i < kernelSets(f); i++ {
		id, err := b.findKernelSet(f, i, draft)
		if err == nil {
			err = b.remove(id)
		}
		if err != nil && !errors.Is(err, base.ErrRemoved) && !sysvsem.IsGone(err) {
			return err
		}
	}
	return nil
}
