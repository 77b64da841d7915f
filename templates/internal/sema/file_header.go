//go:build sema

package sema

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"io"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

// A shared file is a header and then its slots. A set has a slot for each
// semaphore, which is empty if the back end keeps nothing there. A pool has one.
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
	ABI      [48]byte // builds can share the file only if this is equal
	Token    uint64   // random; the system's names for the objects come from it
	Created  int64    // Unix time, for people to read
	Boot     [16]byte // the start of the kernel's boot ID, if it has one
	Owner    uint32   // the user who made the file
	Span     uint32   // System V: the semaphores in each kernel set
	_        [16]byte
	Checksum uint32 // CRC-32 of all that precedes it
	_        uint32 // not zero once the file is dead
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

// semPlatform is how every ABI ends.
func semPlatform() string {
	order, one := "be", uint16(1)
	if *(*byte)(unsafe.Pointer(&one)) == 1 {
		order = "le"
	}
	return runtime.GOOS + " " + order
}

func (h *semHeader) encode() []byte {
	var buf bytes.Buffer
	_ = binary.Write(&buf, binary.LittleEndian, h) // Writing a fixed-size value to a Buffer cannot fail.
	b := buf.Bytes()
	const sum = semRemovedOffset - 4
	binary.LittleEndian.PutUint32(b[sum:], crc32.ChecksumIEEE(b[:sum]))
	return b
}

// readSemHeader reads the header of any set or pool, whichever back end made it.
func readSemHeader(noun semNoun, r io.Reader) (h semHeader, err error) {
	b, err := io.ReadAll(io.LimitReader(r, semHeaderSize))
	switch {
	case err != nil:
		return h, withoutPath(err)
	case len(b) == 0:
		return h, noun.mismatch("the file is empty; unless another program uses it as a lock, it can be deleted")
	case !bytes.HasPrefix(b, []byte(semMagic)):
		return h, noun.mismatch("the file holds something else")
	case binary.Read(bytes.NewReader(b), binary.LittleEndian, &h) != nil:
		return h, noun.damaged("the file is truncated")
	case h.Format > semFormat:
		return h, noun.mismatch("the file has the later format version %d and this build reads %d; upgrade semaconf and generate again", h.Format, semFormat)
	case h.Format == 0, h.Len == 0, h.Len > MaxLen, !bytes.HasPrefix(b, h.encode()[:semRemovedOffset]):
		return h, noun.damaged("the file's header is damaged")
	}
	return h, nil
}

func (h *semHeader) abi() string { return strings.TrimRight(string(h.ABI[:]), "\x00") }

// kind returns "pool" or a kind of semaphore, which is the first word of the ABI.
func (h *semHeader) kind() string {
	kind, _, _ := strings.Cut(h.abi(), " ")
	return kind
}

// namesObjects reports whether the system has objects that belong to the file.
func (h *semHeader) namesObjects() bool { return h.kind() != "unnamed" && h.kind() != "pool" }
