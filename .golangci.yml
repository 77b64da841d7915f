version: "2"

run:
  build-tags: [faults, install, matrix, semaconf_kit]

linters:
  default: standard
  enable: [bidichk, errorlint, gocheckcompilerdirectives, makezero, misspell, nilnesserr, nolintlint, revive, unconvert, wastedassign]
  settings:
    misspell:
      locale: UK
      ignore-rules: [color, finalizer, license]
    nolintlint:
      allow-unused: true # a conversion may be needed only on another port
      require-explanation: true
      require-specific: true
  exclusions:
    # generated/ is linted as templates/, where a fault can be mended.
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
