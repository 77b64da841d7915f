//go:build sema_permits && !sema

package sema

import "context"

// This is the fallback for builds that have no back end. No Pool can be made.

type poolHandle struct{}

func openPool(string) (*Pool, error)                 { return nil, noBackend() }
func openOrCreatePool(string, Config) (*Pool, error) { return nil, noBackend() }
func removePool(string) error                        { return noBackend() }

// Nothing can reach these methods, since there is no Pool to call them on.

func (*poolHandle) acquire(context.Context, *Pool) (*Permit, error) { return nil, noBackend() }
func (*poolHandle) tryAcquire(*Pool) (*Permit, error)               { return nil, noBackend() }
func (*poolHandle) release(*Permit) error                           { return noBackend() }
func (*poolHandle) resize(int) error                                { return noBackend() }
func (*poolHandle) status() (PoolStatus, error)                     { return PoolStatus{}, noBackend() }
func (*Pool) closePool() error                                      { return noBackend() }
