//go:build sema && sema_interop

package sema

//go:cgo_import_dynamic libc_ftok ftok "libc.a/shr_64.o"
