# Probes and the conformance suite on real machines, joined into one lock.
name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Machines that have Go probe for themselves.
  hosted:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Probe
        run: go run ./cmd/semaconf probe --json | tee "result-${{ matrix.os }}.json"
      - uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.os }}
          path: result-*.json
      - name: Conformance suite, on the default back end
        run: go test -v ./generated
      - name: Conformance suite, on named semaphores
        if: runner.os != 'Windows'
        run: go test -v -tags sema,sema_system,sema_libc,sema_posix,sema_named,sema_pthread ./templates/internal/sema

  # The BSDs need no Go: they get a kit and a test binary.
  bsd:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: freebsd, version: "14.3"}
          - {os: netbsd, version: "10.1"}
          - {os: openbsd, version: "7.7"}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Build
        run: |
          go run ./cmd/semaconf kit --target "${{ matrix.os }}/amd64" -o kit
          GOOS="${{ matrix.os }}" GOARCH=amd64 go test -c -o suite ./generated
      - name: Probe, and run the conformance suite
        uses: cross-platform-actions/action@v0.29.0
        with:
          operating_system: ${{ matrix.os }}
          version: ${{ matrix.version }}
          run: |
            ./kit > "result-${{ matrix.os }}.json"
            ./kit doctor
            ./suite -test.v
      - uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.os }}
          path: result-*.json

  join:
    needs: [hosted, bsd]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v4
        with:
          pattern: result-*
          path: results
          merge-multiple: true
      - name: Merge the results into the lock
        run: |
          go run ./cmd/semaconf import --out generated results/*.json
          make generate check
          go run ./cmd/semaconf table --out generated --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: generated
          path: generated
