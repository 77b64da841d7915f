// Package semaconf holds the files that the semaconf command carries with it.
// It has no API for other programs: see package detect for probing, and
// package generated for ready-made semaphores.
package semaconf

import "embed"

// Files is for this module's own use, and its contents may change.
// It is here because go:embed cannot reach a parent folder.
//
//go:embed platforms.yaml templates/c templates/internal
//go:embed internal/bench internal/cformat internal/doctor internal/kit internal/port internal/probe internal/text
var Files embed.FS
