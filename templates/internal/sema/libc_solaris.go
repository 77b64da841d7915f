//go:build sema_libc || (sema && sema_interop)

package sema

const libcSemSize = 48 // from usr/src/head/semaphore.h in illumos

//go:cgo_import_dynamic libc_sem_init sem_init "libc.so"
//go:cgo_import_dynamic libc_sem_open sem_open "libc.so"
//go:cgo_import_dynamic libc_sem_close sem_close "libc.so"
//go:cgo_import_dynamic libc_sem_unlink sem_unlink "libc.so"
//go:cgo_import_dynamic libc_sem_post sem_post "libc.so"
//go:cgo_import_dynamic libc_sem_trywait sem_trywait "libc.so"
//go:cgo_import_dynamic libc_sem_timedwait sem_timedwait "libc.so"
//go:cgo_import_dynamic libc_sem_getvalue sem_getvalue "libc.so"
//go:cgo_import_dynamic libc_semget semget "libc.so"
//go:cgo_import_dynamic libc_semctl semctl "libc.so"
//go:cgo_import_dynamic libc_semop semop "libc.so"
//go:cgo_import_dynamic libc_semtimedop semtimedop "libc.so"
