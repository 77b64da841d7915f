package file

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/semaconf/semaconf/templates/internal/base"
)

// Files that users have made must go on opening, so these bytes never change.
func TestFormat1(t *testing.T) {
	h := Header{Format: 1, Len: 3, Token: 0x1122334455667788, Created: 1_700_000_000, Maker: 1000, Span: 16}
	copy(h.Magic[:], magic)
	copy(h.ABIText[:], "sysv linux le")
	copy(h.Boot[:], "01234567-89ab-cd")
	const want = "53454d41434f4e46010000000300000073797376206c696e7578206c65000000" +
		"0000000000000000000000000000000000000000000000000000000000000000" +
		"887766554433221100f153650000000030313233343536372d383961622d6364" +
		"e80300001000000000000000000000000000000000000000f89bad5100000000"
	if got := hex.EncodeToString(h.Encode()); got != want || binary.Size(h) != HeaderSize {
		t.Errorf("the header is %d bytes:\n%s\nwant %d:\n%s", binary.Size(h), got, HeaderSize, want)
	}
}

func FuzzHeader(f *testing.F) {
	good := NewHeader(3, 0, "unnamed futex "+Platform())
	f.Add(good.Encode())
	f.Add(good.Encode()[:40])
	f.Add([]byte(magic + strings.Repeat("\xff", 200)))
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := readHeader("semaphore set", bytes.NewReader(data))
		switch {
		case err != nil && !errors.Is(err, base.ErrMismatch):
			t.Errorf("got error %v, want ErrMismatch", err)
		case err == nil && (h.Len == 0 || h.Len > base.MaxLen || !bytes.HasPrefix(data, h.Encode()[:deathOffset])):
			t.Errorf("accepted %+v", h)
		}
	})
}
