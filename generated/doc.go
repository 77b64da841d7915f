// Package sema lets unrelated processes take turns and wake each other, on
// Linux, macOS, Windows, the BSDs, Solaris and AIX. It needs Go 1.21, no cgo,
// and no other module.
//
//	import sema "github.com/semaconf/semaconf/generated"
//
// Processes that use the same path share the same thing. Choose a path on a local file system.
//
// # A lock
//
// [Acquire] waits until no other process holds the lock. If a holder dies, the lock is freed.
//
//	permit, err := sema.Acquire(ctx, "app.lock", sema.PoolConfig{})
//	if err != nil {
//		return err
//	}
//	defer permit.Release()
//
// [TryAcquire] gives [ErrBusy] in place of waiting.
//
// # At most N at once
//
// A lock is a pool of one permit. A larger pool admits more holders, in the order in which they asked.
//
//	permit, err := sema.Acquire(ctx, "encoders.pool", sema.PoolConfig{Size: 4})
//
// To take many turns, to take several permits at once, or to change the size, keep a [Pool] open.
//
// # One process wakes another
//
// A [Set] holds counting semaphores. One process waits, and another posts.
//
//	set, err := sema.OpenOrCreate("jobs.sem", sema.Config{})
//	...
//	err = set.At(0).Wait(ctx) // in one process
//	err = set.At(0).Post()    // in another
//
// To use a semaphore of a program in another language, see [External].
//
// # Where this package comes from
//
// It is what the semaconf command generates by default, with pools and Externals added.
// Generate a copy of your own to choose the kinds of semaphore and the ports, or to have no
// dependency. It has run on Linux, and on Windows under wine. [Platforms] gives the evidence for each port.
package sema

//go:generate go run ../cmd/semaconf generate --permits --interop
