package sema

import (
	"errors"
	"strings"
	"testing"
)

func TestFallbackNamesTheRemedy(t *testing.T) {
	if !errors.Is(semUnsupported, errors.ErrUnsupported) || !strings.Contains(semUnsupported.Error(), "--target") {
		t.Errorf("the error is %v", semUnsupported)
	}
}
