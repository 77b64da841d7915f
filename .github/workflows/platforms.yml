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
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Probe
        run: go run ./cmd/semaconf probe --out generated --json | tee "result-${{ matrix.os }}.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: result-${{ matrix.os }}
          path: result-*.json
      - name: Probe in C
        if: ${{ !cancelled() }}
        run: |
          go run ./cmd/semaconf probe --out generated --format header
          sh examples/c/semaphores/choose.sh -v gcc | grep EVIDENCE=probed
      - name: Conformance suite, on the default back end
        if: ${{ !cancelled() }}
        run: .ci/suite default suite.exe && ./suite.exe -test.v -test.timeout=10m
      - name: Conformance suite, on named semaphores
        if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: .ci/suite named named-suite && ./named-suite -test.v -test.timeout=10m
      - name: Conformance suite, on the futex
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: .ci/suite futex futex-suite && ./futex-suite -test.v -test.timeout=10m

  # Virtual machines need no Go: they get a kit and test binaries. The action
  # also offers Haiku and MidnightBSD, for which Go has no port.
  virtual:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: dragonflybsd, version: "6.4.2", goos: dragonfly}
          - {os: freebsd, version: "15.0", goos: freebsd}
          - {os: netbsd, version: "10.1", goos: netbsd}
          - {os: omnios, version: "r151056", goos: illumos}
          - {os: openbsd, version: "7.9", goos: openbsd}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Build
        run: |
          go run ./cmd/semaconf kit --out generated --target "${{ matrix.goos }}/amd64" -o kit
          .ci/suite default suite "${{ matrix.goos }}/amd64"
      - name: Build the suite for the futex
        if: ${{ matrix.goos != 'illumos' }}
        run: .ci/suite futex futex-suite "${{ matrix.goos }}/amd64"
      - name: Start the machine
        uses: cross-platform-actions/action@v1.4.0
        with:
          operating_system: ${{ matrix.os }}
          version: ${{ matrix.version }}
          shell: bash
      - name: Probe, and run the conformance suite
        shell: cpa.sh {0}
        # This step must pass, so that its files are sure to be copied back from the machine.
        run: |
          ./kit > "result-${{ matrix.os }}.json" || echo kit >> failed
          ./kit doctor || echo doctor >> failed
          command -v cc || command -v gcc || sudo pkg install build-essential || echo compiler >> failed # OmniOS has none.
          sh examples/c/semaphores/choose.sh -v "$(command -v cc || command -v gcc)" | grep EVIDENCE=probed || echo "probe in C" >> failed
          for suite in ./*suite; do
            "$suite" -test.v || echo "$suite" >> failed
          done
      - name: Fail if any of those did
        run: if [ -e failed ]; then cat failed; exit 1; fi
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: result-${{ matrix.os }}
          path: result-*.json

  join:
    needs: [hosted, virtual]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v8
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
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: generated
          path: generated
