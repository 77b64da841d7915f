//go:build sema

package sema

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"io"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

// A set's file is a header, then a slot for each semaphore if the back end
// keeps state there.
const (
	semMagic      = "SEMACONF"
	semFormat     = 1
	semHeaderSize = semLineSize

	// The header's last word is the only one that changes after Create.
	semRemovedOffset = semHeaderSize - 4

	// Giving each semaphore this much room keeps it out of its neighbours' cache
	// lines, even on processors that fetch lines in pairs.
	semLineSize = 128
)

// semHeader is stored little-endian, with no padding.
type semHeader struct {
	Magic    [8]byte
	Format   uint32
	Len      uint32
	ABI      [48]byte // builds can share a set only if this is equal
	Token    uint64   // random; the system's names for the objects come from it
	Created  int64    // Unix time, for people to read
	Boot     [16]byte // the start of the kernel's boot ID, if it has one
	Owner    uint32   // the user who made the set
	Span     uint32   // System V: the semaphores in each kernel set
	_        [16]byte
	Checksum uint32 // CRC-32 of all that precedes it
	_        uint32 // not zero once the set is removed
}

func newSemHeader(n int, owner uint32, abi string) semHeader {
	h := semHeader{
		Format:  semFormat,
		Len:     uint32(n),
		Token:   maphash.Bytes(maphash.MakeSeed(), []byte(semMagic)),
		Created: time.Now().Unix(),
		Owner:   owner,
	}
	copy(h.Magic[:], semMagic)
	copy(h.ABI[:], abi)
	copy(h.Boot[:], bootID())
	return h
}

func semABI() string { return backendABI() + " " + semPlatform() }

func semPlatform() string {
	order, one := "be", uint16(1)
	if *(*byte)(unsafe.Pointer(&one)) == 1 {
		order = "le"
	}
	return runtime.GOOS + " " + order
}

func semFileSize(n int) int64 { return semHeaderSize + int64(n)*int64(backendSlotSize()) }

func (h *semHeader) encode() []byte {
	var buf bytes.Buffer
	_ = binary.Write(&buf, binary.LittleEndian, h) // Writing a fixed-size value to a Buffer cannot fail.
	b := buf.Bytes()
	const sum = semRemovedOffset - 4
	binary.LittleEndian.PutUint32(b[sum:], crc32.ChecksumIEEE(b[:sum]))
	return b
}

// readSemHeader reads the header of any set, whichever back end made it.
func readSemHeader(r io.Reader) (semHeader, error) {
	var h semHeader
	b, err := io.ReadAll(io.LimitReader(r, semHeaderSize))
	if err != nil {
		return h, err
	}
	if len(b) == 0 {
		return h, fmt.Errorf("%w: the file is empty, so it was not made by Create; unless another program uses it as a lock, it can be deleted", ErrMismatch)
	}
	if !bytes.HasPrefix(b, []byte(semMagic)) {
		return h, fmt.Errorf("%w: the file was not made by Create", ErrMismatch)
	}
	if binary.Read(bytes.NewReader(b), binary.LittleEndian, &h) != nil {
		return h, errSemDamaged("the file is truncated")
	}
	if h.Format > semFormat {
		return h, fmt.Errorf("%w: the file has the later format version %d and this build reads %d; upgrade semaconf and generate again", ErrMismatch, h.Format, semFormat)
	}
	if h.Format == 0 || h.Len == 0 || h.Len > MaxLen || !bytes.Equal(h.encode()[:semRemovedOffset], b[:semRemovedOffset]) {
		return h, errSemDamaged("the file's header is damaged")
	}
	return h, nil
}

func (h *semHeader) abi() string { return strings.TrimRight(string(h.ABI[:]), "\x00") }

// kind returns the kind of semaphore in the set, which is the first word of its ABI.
func (h *semHeader) kind() string {
	kind, _, _ := strings.Cut(h.abi(), " ")
	return kind
}

// namesObjects reports whether the system has objects that belong to the file.
func (h *semHeader) namesObjects() bool { return h.kind() != "unnamed" && h.kind() != "pool" }

func (h *semHeader) isThisBackends() bool { return h.abi() == semABI() }

// checkUsable reports whether this build's back end can use the set at path.
func (h *semHeader) checkUsable(path string) error {
	if !h.isThisBackends() {
		return fmt.Errorf("%w: it was made for %q and this build uses %q; once no program is using it, run: semaconf remove %s", ErrMismatch, h.abi(), semABI(), semQuote(path))
	}
	return nil
}

func errSemDamaged(how string) error {
	return fmt.Errorf("%w: %s; once no program is using it, delete it", ErrMismatch, how)
}
