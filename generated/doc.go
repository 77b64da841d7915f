// Package sema is semaconf's own output for every Go port: counting semaphores
// that unrelated processes share. Start with [OpenOrCreate] and [Set]. To let at
// most N things run at once, start with [OpenOrCreatePool]. To use a semaphore
// of a program in another language, start with [External].
//
// Import it if the defaults suit you. Generate your own copy to choose the
// kinds and ports, or to have no dependency.
package sema

//go:generate go run ../cmd/semaconf generate --permits --interop
