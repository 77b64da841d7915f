# semaconf's built-in defaults. A platforms.yaml beside the generated package
# overlays them, in this same format: see docs/commands.md.
#
# "expect" is what a probe should find on a stock system, for a back end or for
# every back end of a kind. It decides until a probe has run on the port itself.
# On darwin, ios, openbsd, netbsd and dragonfly the futex goes before "prefer", but
# only once a probe has passed on the port itself.
# "limits" are the stock System V limits.
# Commit IDs in "source" are PostgreSQL's.

platforms:
  aix:
    arch: [ppc64]
    prefer: [sysv, named]
    expect: {sysv: works}
    limits: {semmni: 1048576, semmsl: 65535, semopm: 1024, semvmx: 32767}
    reason: >-
      System V limits are fixed and ample. Unnamed semaphores are known to be
      shared across fork, but not across exec.
    source: IBM AIX manual, "Interprocess communication limits"; PostgreSQL 4a1b05caa5

  android:
    arch: ["386", amd64, arm, arm64]
    prefer: [unnamed]
    never: [sysv]
    expect: {unnamed: works, sysv: unsupported, named: unsupported}
    reason: >-
      Only unnamed semaphores work: sem_open gives ENOSYS, and the system call
      filter kills a process that uses System V IPC.
    source: bionic libc/bionic/semaphore.cpp and libc/include/sys/sem.h

  darwin:
    arch: [amd64, arm64]
    prefer: [sysv, named]
    expect: {unnamed via futex: works, unnamed via libc: unsupported, sysv: works, named: works}
    limits: {semmni: 87381, semmns: 87381, semmsl: 87381, semopm: 5, semvmx: 32767}
    reason: >-
      sem_init links but always fails with ENOSYS, and each named semaphore
      costs a descriptor in every process.
    source: XNU libsyscall/wrappers/posix_sem_obsolete.c and bsd/kern/posix_sem.c; PostgreSQL 93407d3998

  dragonfly:
    arch: [amd64]
    prefer: [sysv, named]
    expect: {unnamed via futex: works, unnamed via libc: broken, sysv: works, named: works}
    link: [-pthread]
    limits: {semmni: 1024, semmns: 32767, semmsl: 32767, semopm: 100, semvmx: 32767}
    reason: >-
      sem_init succeeds, but shares only across fork, and Go starts processes
      only by exec.
    source: DragonFly lib/libthread_xu/thread/thr_sem.c and sys/kern/sysv_sem.c

  freebsd:
    arch: ["386", amd64, arm, arm64]
    prefer: [unnamed, sysv, named]
    expect: {unnamed: works, sysv: works, named: works}
    limits: {semmni: 50, semmns: 340, semmsl: 340, semopm: 100, semvmx: 32767}
    reason: >-
      Unnamed semaphores use no kernel resource. The System V limits are small,
      need a reboot to raise, and a jail may have no System V IPC at all.
    source: FreeBSD lib/libc/gen/sem_new.c and sys/kern/sysv_sem.c; PostgreSQL ecb0d20a9d

  illumos: &solaris
    arch: [amd64]
    prefer: [unnamed, sysv, named]
    expect: {unnamed: works, sysv: works, named: works}
    limits: {semmni: 128, semmsl: 512, semopm: 512}
    reason: >-
      Unnamed semaphores escape the limit of 128 System V sets for a project,
      which parallel tests have run into.
    source: illumos usr/src/lib/libc/port/rt/sem.c and usr/src/uts/common/os/rctl_proc.c; PostgreSQL 0123ce131f

  ios:
    arch: [amd64, arm64]
    prefer: [named]
    never: [sysv]
    expect: {unnamed via futex: works, unnamed via libc: unsupported, sysv: unsupported, named: works}
    reason: >-
      sem_init gives ENOSYS, and System V IPC is compiled out, so using it kills
      the process. An app's sandbox may refuse named semaphores too.
    source: XNU config/MASTER.arm64.iPhoneOS and bsd/kern/syscalls.master

  js:
    arch: [wasm]
    prefer: [none]
    reason: It cannot start a process.
    source: Go src/syscall/syscall_js.go

  linux:
    arch: ["386", amd64, arm, arm64, loong64, mips, mips64, mips64le, mipsle, ppc64, ppc64le, riscv64, s390x]
    prefer: [unnamed, sysv, named]
    expect: {unnamed: works, sysv: works, named: works}
    link: [-pthread]
    limits: {semmni: 32000, semmns: 1024000000, semmsl: 32000, semopm: 500, semvmx: 32767}
    reason: >-
      An unnamed semaphore is a futex: its state is all in user space, so no
      machine-wide limit applies.
    source: glibc nptl/sem_init.c; Linux include/uapi/linux/sem.h; PostgreSQL ecb0d20a9d

  netbsd:
    arch: ["386", amd64, arm, arm64]
    prefer: [sysv, named]
    expect: {unnamed: works, sysv: works, named: works}
    link: [-lrt]
    limits: {semmni: 10, semmns: 60, semmsl: 60, semopm: 100, semvmx: 32767}
    reason: >-
      The System V limits are tiny, but an unnamed sem_t holds a descriptor
      in its creator and ends with it, and both POSIX kinds need cgo.
    source: NetBSD sys/kern/uipc_sem.c and sys/sys/sem.h; PostgreSQL a2b22d8e80

  openbsd:
    arch: ["386", amd64, arm, arm64, ppc64, riscv64]
    prefer: [sysv, named]
    expect: {unnamed via futex: works, unnamed via libc: unsupported, sysv: works, named: works}
    link: [-pthread]
    limits: {semmni: 10, semmns: 60, semmsl: 60, semopm: 100, semvmx: 32767}
    reason: >-
      sem_init refuses to share, with EPERM, and named semaphores cannot be
      shared between users. The System V limits are tiny.
    source: OpenBSD lib/librthread/rthread_sem.c and sys/sys/sem.h; PostgreSQL a2b22d8e80

  plan9:
    arch: ["386", amd64, arm]
    prefer: [none]
    reason: It has none of the kinds, and its semacquire is not known to be shared across exec.
    source: Go src/syscall/zsysnum_plan9.go

  solaris: *solaris

  wasip1:
    arch: [wasm]
    prefer: [none]
    reason: It cannot start a process.
    source: Go src/syscall/syscall_wasip1.go

  windows:
    arch: ["386", amd64, arm64]
    prefer: [win32]
    expect: {win32: works}
    reason: Win32 semaphores are the only kind that it has.
    source: PostgreSQL src/backend/port/win32_sema.c
