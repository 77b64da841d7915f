package file

import (
	"os"
	"path/filepath"
	"testing"
)

func mappedFile(t *testing.T) *File {
	t.Helper()
	f, err := OpenDescriptor(filepath.Join(t.TempDir(), "file"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Release)
	if err := f.FD.Truncate(HeaderSize); err != nil {
		t.Fatal(err)
	}
	if err := f.Map(HeaderSize); err != nil {
		t.Fatal(err)
	}
	return f
}

// "make kernels" runs this on other ports too, because each reports a fault's address in its own way.
func TestShieldCatchesTruncation(t *testing.T) {
	f := mappedFile(t)
	write := func() { f.Mem[0] = 1 }
	if !f.Shield(write) || f.IsTruncated() {
		t.Fatal("a whole file was taken for a truncated one")
	}
	if err := f.FD.Truncate(0); err != nil {
		t.Fatal(err)
	}
	if f.Shield(write) || !f.IsTruncated() {
		t.Error("the truncation went unnoticed")
	}
}

func TestShieldPassesOnOtherPanics(t *testing.T) {
	var absent *File
	for name, mistake := range map[string]func(){
		"nil pointer": func() { absent.Path = "" },
		"panic":       func() { panic("a mistake") },
	} {
		t.Run(name, func(t *testing.T) {
			f := mappedFile(t)
			defer func() {
				if recover() == nil || f.IsTruncated() {
					t.Error("the mistake was taken for a truncation")
				}
			}()
			f.Shield(mistake)
		})
	}
}
