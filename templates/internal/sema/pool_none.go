//go:build sema_permits && !sema

package sema

import "context"

// This is the fallback for builds that have no back end. No Pool can be made.

type poolHandle struct{} //nolint:unused // It only gives Pool's field a type.

func openPool(string) (*Pool, error)                 { return nil, noBackend() }
func openOrCreatePool(string, Config) (*Pool, error) { return nil, noBackend() }
func removePool(string, func(string) error) error    { return noBackend() }

// Nothing can reach these methods, since there is no Pool to call them on.

func (*Pool) acquire(context.Context, int) (*Permit, error) { return nil, noBackend() }
func (*Pool) tryAcquire(int) (*Permit, error)               { return nil, noBackend() }
func (*Pool) exec(string, []string, []string) error         { return noBackend() }
func (*Pool) resize(int) error                              { return noBackend() }
func (*Pool) status() (PoolStatus, error)                   { return PoolStatus{}, noBackend() }
func (*Pool) close() error                                  { return noBackend() }
func (*Permit) release() error                              { return noBackend() }
