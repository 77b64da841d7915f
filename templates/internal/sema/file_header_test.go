//go:build sema_faults && sema

package sema

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// Files that users have made must go on opening, so these bytes never change.
func TestFormat1(t *testing.T) {
	h := semHeader{Format: 1, Len: 3, Token: 0x1122334455667788, Created: 1_700_000_000, Owner: 1000, Span: 16}
	copy(h.Magic[:], semMagic)
	copy(h.ABI[:], "sysv linux le")
	copy(h.Boot[:], "01234567-89ab-cd")
	const want = "53454d41434f4e46010000000300000073797376206c696e7578206c65000000" +
		"0000000000000000000000000000000000000000000000000000000000000000" +
		"887766554433221100f153650000000030313233343536372d383961622d6364" +
		"e80300001000000000000000000000000000000000000000f89bad5100000000"
	if got := hex.EncodeToString(h.encode()); got != want || binary.Size(h) != semHeaderSize {
		t.Errorf("the header is %d bytes:\n%s\nwant %d:\n%s", binary.Size(h), got, semHeaderSize, want)
	}
	layout := map[string]string{
		"unnamed futex": "unnamed futex 128", "unnamed libc": "unnamed glibc 64-bit 128", "named libc": "named glibc 64-bit 0",
		"sysv syscall": "sysv 0", "sysv libc": "sysv 0",
	}[Kind+" "+Via]
	if got := fmt.Sprint(backendABI(), " ", backendSlotSize()); HasTimedWait() && got != layout {
		t.Errorf("the ABI and slot size are %q, want %q", got, layout)
	}
}

func FuzzHeader(f *testing.F) {
	good := newSemHeader(3, 0, semABI())
	f.Add(good.encode())
	f.Add(good.encode()[:40])
	f.Add([]byte(semMagic + strings.Repeat("\xff", 200)))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := readSemHeader(semSetNoun, bytes.NewReader(data))
		switch {
		case err != nil && !errors.Is(err, ErrMismatch):
			t.Errorf("got error %v, want ErrMismatch", err)
		case err == nil && (h.Len == 0 || h.Len > MaxLen || !bytes.HasPrefix(data, h.encode()[:semRemovedOffset])):
			t.Errorf("accepted %+v", h)
		}
	})
}
