//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sema

import (
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestFallback(t *testing.T) {
	_, createErr := Create("set", Config{})
	_, openErr := Open("set")
	_, eitherErr := OpenOrCreate("set", Config{})
	for _, err := range []error{createErr, openErr, eitherErr, Remove("set")} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), runtime.GOOS+"/"+runtime.GOARCH) {
			t.Errorf("got error %v, want errors.ErrUnsupported and the port's name", err)
		}
	}
	t.Log(createErr)
}
