//go:build sema_libc || (sema && sema_interop)

package sema

const libcSemSize = 4 // from src/unix/aix/mod.rs in rust-lang/libc

//go:cgo_import_dynamic libc_sem_init sem_init "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_open sem_open "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_close sem_close "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_unlink sem_unlink "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_post sem_post "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_trywait sem_trywait "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_timedwait sem_timedwait "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_sem_getvalue sem_getvalue "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semget semget "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semctl semctl "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semop semop "libc.a/shr_64.o"
//go:cgo_import_dynamic libc_semtimedop semtimedop "libc.a/shr_64.o"
