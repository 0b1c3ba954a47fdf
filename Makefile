# The same targets run in CI (.ci/run), which also installs the programs that they need.

sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
PYTHON_SOURCES = $(call sources,'*.py')
SHELL_SOURCES = .ci/run $(call sources,'*.sh')
MODULES = $(dir $(call sources,'*go.mod'))
WORKSPACE = $(shell go list -m -f '{{.Dir}}/...')
GOFLAGS ?= $(shell go env GOFLAGS)
BENCH ?= .
FUZZTIME ?= 10000x

.PHONY: test race fuzz lint lint-go lint-modules lint-python lint-shell lint-packaging bench generate tidy
.PHONY: manifests release completions test-package

# Compiling is half of a first run, and these settings shorten it. Go's tools run faster with more memory,
# which the tests themselves must not inherit.
MORE_MEMORY = GOGC=400 GOMEMLIMIT=2GiB
# Tests need no debugging symbols. Inlining takes longer than it saves, except in the standard library and SQLite.
QUICK_BUILD = "-gcflags=all=-dwarf=false -l" -gcflags=std=-dwarf=false -gcflags=modernc.org/...=-dwarf=false
# GOFLAGS also reaches what the tests build. The checks that go test's -vet would add are among those of lint-go.
go_test = $(MORE_MEMORY) GOFLAGS='$(GOFLAGS) $(QUICK_BUILD)' go test -exec='env -u GOGC -u GOMEMLIMIT' -vet=off

test:
	@test -d ../shared || echo 'There is no ../shared, so the tests of its optional recordings and traces are skipped.'
	$(go_test) work $(TESTFLAGS)

# The integration tests build the binary with the same flags. SQLite is C that was translated to Go, so
# the pointer checks that come with -race only slow it. The detector itself must cover every package:
# one that is left out can lend the others an unwatched sync.Map, and so cause false reports.
RACE = -race -gcflags=modernc.org/...=-d=checkptr=0
# CI tests the product with inlining, as it is released. The SDKs that only tests use are huge, and need none.
PLAIN_SDKS = -gcflags=github.com/openai/...=-l -gcflags=github.com/anthropics/...=-l
race: QUICK_BUILD = $(PLAIN_SDKS)
# These packages have tests that are left to an ordinary build.
BULK = $(sort $(dir $(shell grep -l 'testenv\.Bulk' $(call sources,'*_test.go'))))
race: TESTFLAGS += $(RACE) -timeout=20m
race: test
	$(go_test) $(addprefix ./,$(BULK))

# Go fuzzes one target at a time. A crash is saved in the package's testdata, where it becomes a test.
# Its -fuzz flag would compile every library again to count coverage. This counts it in the project's code alone.
COVERAGE = -gcflags=github.com/spillway-gateway/spillway/...=-d=libfuzzer
fuzz:
	@binary=$$(mktemp) && trap 'rm "$$binary"' EXIT && \
	for package in $(sort $(dir $(shell grep -l '^func Fuzz' $(call sources,'*_test.go')))); do \
		go test -c -o "$$binary" -vet=off -ldflags=-w $(COVERAGE) "./$$package" || exit; \
		for target in $$(cd "$$package" && "$$binary" -test.list='^Fuzz'); do \
			echo "$$target in $$package"; \
			(cd "$$package" && "$$binary" -test.run='^$$' -test.fuzz="^$$target$$" -test.fuzztime=$(FUZZTIME) \
				-test.fuzzminimizetime=100x -test.fuzzcachedir="$$(go env GOCACHE)/fuzz/spillway/$$package") || exit; \
		done; \
	done

lint: lint-go lint-modules lint-python lint-shell lint-packaging

# A cached finding names the files of the checkout that made it, and its nolint comment is looked up there.
# So each checkout has a cache of its own.
lint-go: export GOLANGCI_LINT_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spillway/lint$(CURDIR)
# Both linters compile all that the code imports. In CI they do that as race does, which then need not.
lint-go: as_tested = $(if $(CI),GOFLAGS='$(GOFLAGS) $(PLAIN_SDKS) $(RACE)')
lint-go:
	$(as_tested) go vet work
	$(as_tested) golangci-lint run --allow-parallel-runners $(WORKSPACE)
	GOOS=wasip1 GOARCH=wasm go vet ./internal/guard/module
	GOOS=wasip1 GOARCH=wasm golangci-lint run --allow-parallel-runners ./internal/guard/module

# Tests run in the workspace, where the highest version that any module asks for wins. The image is built outside it.
linked = go list -deps -f '{{with .Module}}{{.Path}}@{{.Version}}{{end}}' ./cmd/spillway
lint-modules:
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done
	@test "$$($(linked))" = "$$(GOWORK=off $(linked))" || \
		{ echo 'The tests and the image use different versions of a library; run make tidy.'; exit 1; }

# Each script is a program of its own and names may repeat, so mypy takes them one at a time.
lint-python:
	ruff check --no-cache --extend-select B,I,UP $(PYTHON_SOURCES)
	ruff format --no-cache --check --line-length 100 $(PYTHON_SOURCES)
	for file in $(PYTHON_SOURCES); do mypy --check-untyped-defs --ignore-missing-imports $$file || exit; done

lint-shell:
	shellcheck $(SHELL_SOURCES)

# Against the oldest Kubernetes that docs/guides/deploy.md names.
lint-packaging:
	hadolint Dockerfile
	check-jsonschema --builtin-schema vendor.compose-spec examples/compose/compose.yaml
	kubernetes-validate --strict --quiet --kubernetes-version 1.30 examples/kubernetes/*.yaml
	goreleaser check --quiet
	helm lint --strict --quiet --set image=spillway packaging/helm
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && packaging/render-manifests.sh "$$fresh" && \
		diff --unified --ignore-blank-lines --exclude=sidecar.yaml examples/kubernetes "$$fresh" || \
		{ echo 'examples/kubernetes differs from the chart; edit the chart and run make manifests.'; exit 1; }

# One package at a time, so that benchmarks do not compete. Choose some with BENCH=regexp.
bench:
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchmem -timeout 1h work

generate: manifests
	go generate ./...

manifests:
	packaging/render-manifests.sh examples/kubernetes

# Archives, Debian packages and checksums, in dist/. Anything but a clean checkout of a tag gives a snapshot.
release_tag = $(if $(shell git status --porcelain),,$(shell git tag --points-at HEAD 'v*'))
# GoReleaser reads no tag or commit in a repository that has no remote, so this names the checkout as its own.
own_remote = GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.url GIT_CONFIG_VALUE_0=.
release:
	$(if $(shell git remote),,$(own_remote)) goreleaser release --clean $(if $(release_tag),,--snapshot)

# GoReleaser calls this. With -trimpath, it shares its compiled packages with the release.
completions:
	mkdir -p bin/completions
	go build -trimpath -o bin/spillway ./cmd/spillway
	for shell in bash fish zsh; do bin/spillway completion $$shell >bin/completions/spillway.$$shell || exit; done

# After make release, as root, on a Debian machine that has no Spillway. It installs the package and purges it.
test-package:
	packaging/debian/test.sh dist/spillway_*_$$(dpkg --print-architecture).deb

tidy:
	go work sync
	for module in $(MODULES); do go -C $$module mod tidy || exit; done
