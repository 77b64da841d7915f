targets: [linux/amd64, darwin/arm64]
prefer: [unnamed, sysv]
platforms:
  linux/amd64:
    via: libc
    link: [-lrt]
  linux/arm:
    require: named
  linux/mips:
    prefer: none
  darwin:
    never: [sysv]
  netbsd:
    expect: {unnamed: broken}
    reason: Our hosts have an old kernel.
    source: Our operations manual.
    limits: {semmni: 11, semmns: 61, semmsl: 62, semopm: 101, semvmx: 32000}
  freebsd:
    arch: [riscv64]
