//go:build linux && (amd64 || arm64) && wide

package e2e

import "testing"

func TestWideCSetOfMusl(t *testing.T) { inspectAndRemoveCSets(t, "musl-gcc") }

func TestWideCSetOf32BitBigEndian(t *testing.T) { inspectAndRemoveCSets(t, "powerpc-linux-gnu-gcc") }
