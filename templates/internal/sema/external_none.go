//go:build sema_interop && !sema

package sema

import (
	"context"
	"io/fs"
)

// This is the fallback for builds that have no back end. No External can be opened.

type externalState struct{}

func (*externalState) openNamed(string) error                     { return noBackend() }
func (*externalState) createNamed(string, int, fs.FileMode) error { return noBackend() }
func removeExternalName(string) error                             { return noBackend() }
func (*externalState) openUnnamed([]byte) error                   { return noBackend() }
func (*externalState) initUnnamed([]byte, int) error              { return noBackend() }
func (*externalState) openSysV(uint32, int) error                 { return noBackend() }
func externalKey(string, byte) (uint32, error)                    { return 0, noBackend() }

// Nothing can reach these methods, since there is no External to call them on.

func (*externalState) wait(context.Context) (bool, error) { return false, noBackend() }
func (*externalState) tryWait() (bool, error)             { return false, noBackend() }
func (*externalState) post() error                        { return noBackend() }
func (*externalState) value() (int, error)                { return 0, noBackend() }
func (*externalState) close() error                       { return noBackend() }
