//go:build linux && amd64 && wide

package e2e

import "testing"

func TestWideGuides(t *testing.T) { followGuides(t, true) }
