# Tests and the demo install the servers that they need on first use; see docs/internals/development.md.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)

GO_TEST := go test -race $(TESTFLAGS)
# The names of the tests in the files that are behind the build tag soak.
SOAK_TESTS = $(shell grep -rl '^//go:build soak' test/e2e | xargs sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' | paste -sd '|' -)
GO_SOAK = go test -tags soak -count=1 -v -timeout 3h -run '^($(SOAK_TESTS))$$' $(TESTFLAGS)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= localhost/kcp-syncer:$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64
QEMU_ARM64 ?= qemu-aarch64-static
GENERATED := internal/api/*.yaml deploy/*.schema.json deploy/*/*.schema.json docs/reference/*.md
BINARIES = $(PLATFORMS:%=bin/%/syncer)

.PHONY: bench build image dist $(BINARIES) test test-unit test-e2e test-arm64 soak conformance conformance-sample operators generate check-generated lint demo demo-fleet clean

build:
	CGO_ENABLED=0 go build -o bin/syncer ./cmd/syncer

image: $(filter bin/linux/%,$(BINARIES))
	mkdir -p dist
	go run ./hack/release image $(IMAGE) dist/syncer-image.tar $^

dist: $(BINARIES)
	mkdir -p dist
	go run ./hack/release dist $(VERSION) dist $^

# Without the checkout's path and state in it, a binary is the same wherever it is built.
$(BINARIES): bin/%/syncer:
	CGO_ENABLED=0 GOOS=$(*D) GOARCH=$(*F) go build -trimpath -buildvcs=false -o $@ \
		-ldflags '-s -w -X github.com/kcp-syncer/syncer/internal/version.release=$(VERSION)' ./cmd/syncer

test: test-unit test-e2e

test-unit:
	$(GO_TEST) $$(go list ./... | grep -v /test/e2e)

# Each package starts servers of its own, so they take turns.
test-e2e:
	$(GO_TEST) -p 1 -timeout 60m ./test/e2e/...
	@go run -race ./test/lab/nodecheck

# The binary of the arm64 image, under emulation, as register, agent, gateway and unregister.
test-arm64: bin/linux/arm64/syncer
	printf '#!/bin/sh\nexec "%s" "%s" "$$@"\n' '$(QEMU_ARM64)' '$(CURDIR)/$<' >$<-emulated
	chmod +x $<-emulated
	$<-emulated version
	SYNCER_BIN='$(CURDIR)/$<-emulated' $(GO_TEST) -count=1 -run '^Test(RegisteredAgent|GatewayServesLogs)' ./test/e2e

# Too long for CI; see docs/internals/development.md. The race detector would slow the agents until faults left them no time to work.
soak:
	$(GO_SOAK) -p 3 -parallel 1 ./test/e2e/...

conformance:
	go test -tags conformance -count=1 -v -timeout 2h ./test/conformance $(TESTFLAGS)

# The specs that lean most on the agent and the gateway, for CI.
conformance-sample:
	$(MAKE) conformance TESTFLAGS="-sample -specs 'scale|adopt|an eviction|quota|basic image|simple daemon|PreStop|reject|replace a pod'"

operators:
	go test -tags operators -count=1 -v -parallel 1 -timeout 1h -run '^Test(Knative|Kueue)RunsOnKCP$$' $(TESTFLAGS) ./test/e2e/node

# Writes the CRDs, the JSON Schemas and the reference pages of the manual from the code.
generate:
	go run -C hack/crds .
	go test -run 'SchemaIsCurrent' ./internal/config -update
	go test -run 'ReferenceIsCurrent' ./cmd/syncer -update-reference
	go test -run 'PageIsCurrent' ./test/answers -update
	go run ./hack/reference

# Fails if generating changes a file, and leaves the file up to date.
check-generated:
	@before=$$(cksum $(GENERATED)) && $(MAKE) --no-print-directory generate && [ "$$before" = "$$(cksum $(GENERATED))" ] || \
		{ echo 'The generated files are not current. Run "make generate" and commit the result.' >&2; exit 1; }

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run

demo:
	@echo 'A first run downloads and compiles the servers, and can take about 12 minutes. Later runs take a minute or two.'
	go run ./test/demo $(DEMOFLAGS)

demo-fleet:
	@echo 'This takes about 5 minutes, 2 of them in waiting for a failover. A first run also downloads and compiles the servers, which can take about 12 more.'
	go run ./test/demo -fleet $(DEMOFLAGS)

clean:
	rm -rf bin dist

$(GOLANGCI_LINT):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

bench:
	go run ./test/bench $(BENCHFLAGS)
