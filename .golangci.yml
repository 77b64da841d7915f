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
      # These types only implement an interface, and that has the comment for each method.
      - path: ^templates/internal/
        linters: [revive]
        text: '^exported: exported method (Backend|Calls|Direct|NoPOSIX|NoSysV|Route|Sets)\.\w+ should have comment'
      # These only implement file.Contents, which has the comment for each method.
      - path: ^templates/internal/set/contents\.go
        linters: [revive]
        text: '^exported: (exported method Set\.\w+ should have comment|comment on exported method)'
      # Only Linux's file uses these fields.
      - path: ^templates/internal/pool/path\.go
        linters: [unused]
        text: '^field (start|own) is unused'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
