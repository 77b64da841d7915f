// Package faults has only tests. They put the API under kills, limits, load and other
// users, so they need Linux's own kernel and the tag sema_faults. They are not part of the output.
package faults
