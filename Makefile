# "make generate" and "make test" need only Go. Tests that want more, such as a
# C compiler, skip and say so. .ci/run installs all that the other targets need.

GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF := bin/apidiff-$(APIDIFF_VERSION)/apidiff

# The commit of the latest release, which "make compat" compares with.
RELEASE := c8ee1b1
RELEASED := bin/release-$(RELEASE)
MODULE := github.com/semaconf/semaconf
# Their API may differ from the release's only as test/incompatible.txt says. CHANGELOG.md has a step for each line there.
PUBLIC := detect generated

# The pattern ./... would stop at the edge of the root module. This one covers all of go.work.
PACKAGES := work
MODULES := . examples generated test

SOAK_OPS ?= 10000000
# Go 1.26 may end a timed run with a false "context deadline exceeded" (go.dev/issue/75804).
# A count, such as 5000x, is safe from that.
FUZZ_TIME ?= 1m
BENCH_FLAGS ?=
MATRIX_FLAGS ?=
RIGS ?= .
RACE ?= .

# With two cores and an empty build cache, a package's tests can outlast Go's own limit of ten minutes.
GO_TEST := go test -count=1 -timeout 1h

.PHONY: generate test wide check lint faults rigs soak fuzz test-install compat matrix kernels record bench clean

generate: ## Probe this machine and regenerate generated/ and the C example's folder
	go generate ./generated
	go run ./cmd/semaconf generate --out examples/c/semaphores

test: ## The main suite. Its tests work offline, so the modules are fetched first
	go mod download
	$(GO_TEST) $(PACKAGES)

wide: ## The tests that repeat a job for many ports, compilers, build systems or mutants
	go mod download
	$(GO_TEST) -tags wide -run '^TestWide' $(PACKAGES)

# Most of their time goes on compiling, which is quicker with fewer collections.
test wide: export GOGC ?= 400

check: ## Show that generated/, the C example's folder and each go.mod are up to date
	go run ./cmd/semaconf check generated examples/c/semaphores
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done

# A shared cache would give back another checkout's paths, which the linter's exclusions do not match.
lint: export GOLANGCI_LINT_CACHE := $(abspath bin/lint-cache)
lint: $(GOLANGCI_LINT) ## golangci-lint and go vet, on every system's files
	GOLANGCI_LINT=$(GOLANGCI_LINT) .ci/lint

faults: ## Every back end under kills, limits and other users, and those that match RACE under the race detector
	$(GO_TEST) -tags faults -run 'TestFaults|TestRaceDetector/$(RACE)' ./templates
	$(GO_TEST) -tags sema_faults ./templates/internal/file ./templates/internal/futex ./templates/internal/pool

rigs: ## The probe and the conformance suite, as if on the systems that match RIGS
	$(GO_TEST) -tags rigs -run 'TestRigs/$(RIGS)' ./templates

soak: ## SOAK_OPS operations on each back end, under kills and signals
	SEMA_SOAK_OPS=$(SOAK_OPS) go test -count=1 -v -timeout 2h -tags faults -run TestSoak ./templates

fuzz: ## Each parser, for FUZZ_TIME
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzLock ./internal/config
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzDecode ./internal/probe
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzReport ./internal/probe
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzTargets ./internal/config
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzFile ./internal/config
	go test -run NONE -fuzztime $(FUZZ_TIME) -fuzz FuzzHeader ./templates/internal/file

test-install: ## Install the tool and import the library, from a git URL and from a module zip
	go mod download
	$(GO_TEST) -tags install -run TestInstall ./test/e2e

compat: $(RELEASED)/semaconf $(APIDIFF) ## Show that programs and files from the latest release still work
	set -e; for package in $(PUBLIC); do \
		$(APIDIFF) -incompatible $(RELEASED)/$$package.api $(MODULE)/$$package; \
	done > $(RELEASED)/incompatible
	diff test/incompatible.txt $(RELEASED)/incompatible
	SEMACONF_RELEASE=$(abspath $(RELEASED))/semaconf $(GO_TEST) -tags compat -run TestRelease ./test/e2e

matrix: ## Link every port, check its constants, and run those that can run here
	$(GO_TEST) -tags matrix $(MATRIX_FLAGS) ./test/matrix
	$(GO_TEST) -tags matrix $(MATRIX_FLAGS) -run TestCross ./test/e2e

kernels: ## The kit and the conformance suite on six real Linux kernels, in qemu
	$(GO_TEST) -tags matrix,kernels -run TestKernels ./test/matrix

record: ## Probe every port that can run here, into generated/semaconf.lock
	SEMACONF_RECORD=1 $(GO_TEST) -tags matrix -run TestCrossLock ./test/e2e
	SEMACONF_RECORD=1 $(GO_TEST) -tags matrix,kernels -run TestKernels/kit ./test/matrix
	$(MAKE) generate

bench: ## The figures in docs/performance.md
	go run ./test/bench $(BENCH_FLAGS)
	go test -count=1 -v -tags faults -run TestScale ./templates

clean:
	rm -rf bin

bin/release-%/semaconf: $(APIDIFF)
	mkdir -p $(@D)
	set -e; source=$$(mktemp -d); trap 'rm -rf "$$source"' EXIT; \
	git archive $* | tar -x -C "$$source"; cd "$$source"; \
	for package in $(PUBLIC); do $(abspath $(APIDIFF)) -w $(abspath $(@D))/$$package.api $(MODULE)/$$package; done; \
	go build -o $(abspath $@) ./cmd/semaconf

# These tools are kept out of go.mod, so that those who use semaconf do not inherit them.
$(APIDIFF):
	GOBIN=$(abspath $(@D)) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
