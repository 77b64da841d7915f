// Package sema is semaconf's own output for every Go port: counting semaphores
// that unrelated processes share. Start with [OpenOrCreate] and [Set].
//
// Import it if the defaults suit you. Generate your own copy to choose the
// kinds and ports, or to have no dependency.
package sema

//go:generate go run ../cmd/semaconf generate --tests
