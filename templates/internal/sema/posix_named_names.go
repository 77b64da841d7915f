//go:build (unix && sema_named) || (sema && sema_operator)

package sema

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
)

// posixName returns the name of semaphore i. It has 14 bytes, the most that old NetBSD
// allows. The owner is hashed into it, so that a user cannot write a header which
// names another user's semaphores.
func (h *semHeader) posixName(i int) string {
	sum := sha256.Sum256([]byte(fmt.Sprint(h.Token, h.Owner, i)))
	return "/" + base32.StdEncoding.EncodeToString(sum[:10])[:13]
}
