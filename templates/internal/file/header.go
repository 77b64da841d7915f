package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/maphash"
	"io"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// A shared file is a header and then its slots. A set has a slot for each
// semaphore, which is empty if the back end keeps nothing there. A pool has one.
const (
	// LineSize is the room that keeps a semaphore out of its neighbours' cache
	// lines, even on processors that fetch lines in pairs.
	LineSize   = 128
	HeaderSize = LineSize

	magic  = "SEMACONF"
	format = 1

	// The dead flag is the header's last word, and the only one that changes after Create.
	deathOffset    = HeaderSize - 4
	checksumOffset = deathOffset - 4
)

// A Header is stored little-endian, with no padding.
type Header struct {
	Magic    [8]byte
	Format   uint32
	Len      uint32
	ABIText  [48]byte // builds can share the file only if this is equal
	Token    uint64   // random; the system's names for the objects come from it
	Created  int64    // Unix time, for people to read
	Boot     [16]byte // the start of the kernel's boot ID, if it has one
	Maker    uint32   // the user who made the file
	Span     uint32   // System V: the semaphores in each kernel set
	Unused   [16]byte
	Checksum uint32 // CRC-32 of all that precedes it
	_        uint32 // the dead flag: a Death, or zero
}

// NewHeader returns the header for a new file of n slots.
func NewHeader(n int, maker uint32, abi string) Header {
	h := Header{Format: format, Len: uint32(n), Token: NewToken(), Created: time.Now().Unix(), Maker: maker}
	copy(h.Magic[:], magic)
	copy(h.ABIText[:], abi)
	return h
}

// NewToken returns a random number.
func NewToken() uint64 { return maphash.Bytes(maphash.MakeSeed(), []byte(magic)) }

// Platform returns the system and the byte order, with which every ABI ends.
func Platform() string {
	order, one := "be", uint16(1)
	if *(*byte)(unsafe.Pointer(&one)) == 1 {
		order = "le"
	}
	return runtime.GOOS + " " + order
}

// Encode returns the header as it is stored.
func (h *Header) Encode() []byte {
	var buf bytes.Buffer
	_ = binary.Write(&buf, binary.LittleEndian, h) // Writing a fixed-size value to a Buffer cannot fail.
	b := buf.Bytes()
	binary.LittleEndian.PutUint32(b[checksumOffset:], crc32.ChecksumIEEE(b[:checksumOffset]))
	return b
}

// readHeader reads the header of any set or pool, whichever back end made it.
func readHeader(noun base.Noun, r io.Reader) (h Header, err error) {
	b := make([]byte, HeaderSize)
	n, err := io.ReadFull(r, b)
	switch b = b[:n]; {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return h, Sys.Explain(err)
	case len(b) == 0:
		return h, noun.Mismatch("the file is empty; unless another program uses it as a lock, it can be deleted")
	case bytes.HasPrefix(b, []byte("semaconf-c ")):
		return h, noun.Mismatch(`sema.h's semaconf_create made it; a Go program reaches its semaphores through External, and "semaconf inspect" shows their names`)
	case !bytes.HasPrefix(b, []byte(magic)):
		return h, noun.Mismatch("the file holds something else; choose another path, or if it is an old lock file, " +
			"such as one with a process ID in it, stop the programs that use it and delete it")
	case binary.Read(bytes.NewReader(b), binary.LittleEndian, &h) != nil:
		return h, noun.Damaged("the file is truncated")
	case h.Format > format:
		return h, noun.Mismatch("the file has the later format version %d and this build reads %d; upgrade semaconf and generate again", h.Format, format)
	case h.Format == 0, h.Len == 0, h.Len > base.MaxLen, h.Unused != [16]byte{}, h.Checksum != crc32.ChecksumIEEE(b[:checksumOffset]):
		return h, noun.Damaged("the file's header is damaged")
	}
	return h, nil
}

// ABI returns what builds must agree on to share the file.
func (h *Header) ABI() string { return strings.TrimRight(string(h.ABIText[:]), "\x00") }

// Kind returns "pool" or a kind of semaphore, which is the first word of the ABI.
func (h *Header) Kind() string {
	kind, _, _ := strings.Cut(h.ABI(), " ")
	return kind
}

// NamesObjects reports whether the system has objects that belong to the file.
func (h *Header) NamesObjects() bool { return h.Kind() != "unnamed" && h.Kind() != "pool" }
