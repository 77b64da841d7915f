# Probes and the conformance suite on real machines, joined into one lock.
# A failure is a result too, so each step after a probe runs whatever went before.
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
        run: go run ./cmd/semaconf probe --out generated --json | tee "result-${{ matrix.os }}.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: result-${{ matrix.os }}
          path: result-*.json
      - name: Conformance suite, on the default back end
        if: ${{ !cancelled() }}
        run: go test -v ./generated
      - name: Conformance suite, on named semaphores
        if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: go test -v -tags sema,sema_system,sema_libc,sema_posix,sema_named,sema_pthread,sema_permits ./templates/internal/sema
      - name: Conformance suite, on the futex
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: go test -v -tags sema,sema_futex,sema_permits ./templates/internal/sema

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
          go run ./cmd/semaconf kit --out generated --target "${{ matrix.os }}/amd64" -o kit
          GOOS="${{ matrix.os }}" GOARCH=amd64 go test -c -o suite ./generated
          GOOS="${{ matrix.os }}" GOARCH=amd64 go test -c -o futex-suite -tags sema,sema_futex,sema_permits ./templates/internal/sema
      - name: Probe, and run the conformance suite
        uses: cross-platform-actions/action@v0.29.0
        with:
          operating_system: ${{ matrix.os }}
          version: ${{ matrix.version }}
          # This step must pass, or its files would not be copied back from the machine.
          run: |
            ./kit > "result-${{ matrix.os }}.json" || echo kit >> failed
            ./kit doctor || echo doctor >> failed
            ./suite -test.v || echo suite >> failed
            ./futex-suite -test.v || echo futex-suite >> failed
      - name: Fail if any of those did
        run: if [ -e failed ]; then cat failed; exit 1; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: result-${{ matrix.os }}
          path: result-*.json

  join:
    needs: [hosted, bsd]
    if: ${{ !cancelled() }}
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
          status=0
          for result in results/*.json; do # One at a time, so that a bad file loses no other.
            go run ./cmd/semaconf import --out generated "$result" 2>> surprises || status=1
          done
          { echo "## Where a real system contradicted the table or the lock"; echo '```'; cat surprises; echo '```'; } >> "$GITHUB_STEP_SUMMARY"
          exit $status
      - name: Generate, and show the table
        if: ${{ !cancelled() }}
        run: |
          make generate check
          go run ./cmd/semaconf table --out generated --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: generated
          path: generated
