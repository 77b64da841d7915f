//go:build (linux || freebsd) && sema_unnamed && !sema_libc

package sema

type futexSpinner struct{}

func (*futexSpinner) spin(*futexSlot) bool { return false }
