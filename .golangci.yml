version: "2"

run:
  build-tags: [compat, faults, install, matrix, wide]

linters:
  default: standard
  enable: [bidichk, errorlint, gocheckcompilerdirectives, makezero, misspell, nilnesserr, nolintlint, revive, unconvert, wastedassign]
  settings:
    nolintlint:
      allow-unused: true # a conversion may be needed only on another port
      require-explanation: true
      require-specific: true
  exclusions:
    # generated/ is linted as templates/, where a fault can be mended.
    generated: strict
    rules:
      # One table of imports serves three back ends, and a build has only one.
      - path: templates/internal/sema/(libc_\w+|posix_dynamic)\.go
        linters: [unused]
      # An External shares the System V calls, but only a back end reports their route.
      - path: templates/internal/sema/sysv_\w+\.go
        linters: [unused]
        text: sysvVia
      # Only the routes to named semaphores use it, and some builds have none.
      - path: templates/internal/sema/external_state\.go
        linters: [unused]
        text: externalNoun
      # The fallback has no operations, so it does not call these.
      - path: templates/internal/sema/(no)?race\.go
        linters: [unused]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
