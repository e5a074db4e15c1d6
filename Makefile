# make build       every program, in bin/
# make drmaa       libdrmaa.so, in bin/; it needs gcc
# make deb         the packages lull, lull-compat and lull-drmaa, in dist/
# make windows     the lull command for Windows, as dist/lull.exe
# make check       lint, and the tests that need no root
# make fuzz        each fuzzer, for FUZZTIME
# make clean       remove bin/ and dist/
# sudo make test   lint and every test
# sudo make demo   a job survives a login; KEEP=1 keeps the lab
# sudo make bench  the benchmarks, or those that match ONLY
# sudo make package-test  packages from a clone on Debian 12 and 13, and the slower ways to set up and monitor a lab; or those that match ONLY
# sudo make vm-test  moves on Debian's kernel and real NFS, under qemu
# sudo make dialect-test  batch scripts under Debian's Grid Engine and Slurm, beside Lull
# sudo make soak   random faults for MOVES moves, no Consul for OUTAGE, and a server's power cut

VERSION := 0.1.0
# The project has no mail address, and no mail reaches .invalid. A site may pass its own.
MAINTAINER := The Lull project <no-address@lull.invalid>
GOLANGCI_VERSION := v2.12.2
FUZZTIME := 3s
MOVES := 500
OUTAGE := 10m
SEED := $$RANDOM
ONLY := .

SHELL := /bin/bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build drmaa compiler deb windows check lint fuzz clean test demo bench soak vm-test dialect-test package-test root

AS_ROOT := $(filter 0,$(shell id -u))
home_of = $(shell getent passwd $(1) | cut -d: -f6)

# sudo shortens PATH, so look where Go is usually installed too.
USER_HOME := $(if $(SUDO_USER),$(call home_of,$(SUDO_USER)),$(HOME))
GO_ON_PATH := $(shell command -v go)
GO_ELSEWHERE := $(wildcard /usr/local/go/bin/go $(addprefix $(USER_HOME)/,.local/go/bin/go go/bin/go .go/bin/go \
	sdk/go*/bin/go .local/share/mise/installs/go/latest/bin/go .asdf/installs/golang/*/go/bin/go) /snap/bin/go)
GO := $(firstword $(if $(SUDO_USER),$(GO_ELSEWHERE) $(GO_ON_PATH),$(GO_ON_PATH) $(GO_ELSEWHERE)))
ifeq ($(GO),)
$(error cannot find Go; install it in /usr/local/go, or pass GO=/path/to/go)
endif
export GO
export PATH := $(dir $(GO)):$(PATH):/usr/sbin:/sbin
export CGO_ENABLED := 0

ifneq ($(and $(AS_ROOT),$(filter-out root,$(SUDO_USER))),)
# "sudo -E" keeps these, and root would fill the user's caches with files that they cannot delete.
export HOME := $(call home_of,root)
export GOPATH := $(HOME)/go
export GOMODCACHE := $(GOPATH)/pkg/mod
export GOCACHE := $(HOME)/.cache/go-build
export XDG_CACHE_HOME := $(HOME)/.cache
export XDG_CONFIG_HOME := $(HOME)/.config
endif

# Git refuses to describe a checkout that belongs to someone else, as under sudo.
# With -trimpath everywhere, the programs, the tests and the tools share what is compiled.
export GOFLAGS := $(strip $(GOFLAGS) -buildvcs=false -trimpath)

# A recipe that may write in the checkout, if only a failing test's input, begins with $(tidily).
# However it ends, what root made there goes to the checkout's owner.
hand_back := $(if $(AS_ROOT),[ -O . ] || find . -xdev -uid 0 -exec chown -h --reference=. {} +,:)
tidily := trap '$(hand_back)' EXIT;

# A recipe that boots labs begins with this instead. It keeps clear of any lab that the user has
# up, and removes its own even if a test was killed.
in_own_lab = scratch=$$(mktemp -d /var/tmp/lull-test.XXXXXX); export LULL_LAB_DIR=$$scratch/lab; \
	trap 'trap "" INT TERM HUP; $(BIN)/lull-lab down && rmdir $$scratch || :; $(hand_back)' EXIT; \
	consul=$$($(BIN)/lull-lab consul); PATH=$$PATH:$${consul%/*};

BIN := bin
# Before make 4.4, $(shell) sees no exported variable.
ARCH = $(shell HOME='$(HOME)' XDG_CONFIG_HOME='$(XDG_CONFIG_HOME)' $(GO) env GOARCH)
DEB = dist/lull_$(VERSION)_$(ARCH).deb
COMPAT_DEB = dist/lull-compat_$(VERSION)_$(ARCH).deb
DRMAA_DEB = dist/lull-drmaa_$(VERSION)_$(ARCH).deb
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lull
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
# Its cache names files by their paths, so one checkout's gives false findings once that is gone.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache$(CURDIR)
COMPILER_PACKAGES := gcc libc6-dev
# The lab would install these itself, in a run of apt of its own.
LAB_PACKAGES := systemd-container mmdebstrap apt-utils
TEST_PACKAGES := $(COMPILER_PACKAGES) $(LAB_PACKAGES) shellcheck dbus-daemon gpg gpg-agent chromium fonts-dejavu-core tmux \
	lintian man-db bash-completion zsh fish desktop-file-utils

# $(call apt_install,NAMES) installs those that are missing, in one run.
# The update may fail for one broken source and still fetch Debian's own.
apt_install = missing=$$(for name in $(1); do \
		dpkg-query -Wf '$${db:Status-Status}\n' $$name 2>/dev/null | grep -qx installed || echo $$name; done); \
	[ -z "$$missing" ] || { echo Installing $$missing; apt-get -qq update || :; DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 $$missing >/dev/null; }

# A failed story prints journals by the page, so what went wrong is said again at the end.
recap = awk '{ print } /^ *--- FAIL/ { left = 4 } left-- > 0 { again = again $$0 "\n" } END { printf "%s", again }'

build:
	@$(tidily) $(GO) build -ldflags '-s -w -X main.version=$(VERSION)' -o '$(BIN)/' ./cmd/...

# Only the library uses cgo. Warnings are errors, which makes the compiler the linter of its C.
# A shared library needs every package compiled again, which is quicker with no inlining.
drmaa: compiler
	@$(tidily) CGO_ENABLED=1 $(GO) build -buildmode=c-shared -tags netgo -gcflags 'all=-l -dwarf=false' \
			-ldflags '-s -w -X main.version=$(VERSION)' -o '$(BIN)/lull-drmaa/libdrmaa-core.so' ./drmaa; \
		gcc -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -fanalyzer -shared -fPIC -s -Idrmaa -I'$(BIN)/lull-drmaa' \
			-Wl,-soname,libdrmaa.so.1,-z,nodelete,-z,relro,-z,now -o '$(BIN)/libdrmaa.so.1' drmaa/loader/libdrmaa.c; \
		ln -sf libdrmaa.so.1 '$(BIN)/libdrmaa.so'

compiler:
	@$(if $(AS_ROOT),$(call apt_install,$(COMPILER_PACKAGES)))
	@command -v gcc >/dev/null || { echo 'cannot build libdrmaa.so without a C compiler; run "sudo apt install gcc libc6-dev"' >&2; exit 1; }

deb: build drmaa
	@$(tidily) $(GO) build -ldflags '-s -w' -o '$(BIN)/' ./packaging/describe; \
		export VERSION='$(VERSION)' ARCH=$(ARCH) BIN='$(BIN)' MAINTAINER="$(MAINTAINER)"; \
		printf '%s\0' lull '$(DEB)' lull-compat '$(COMPAT_DEB)' lull-drmaa '$(DRMAA_DEB)' | xargs -0 -n 2 -P 3 packaging/build

windows:
	@$(tidily) GOOS=windows GOARCH=amd64 $(GO) build -ldflags '-s -w -X main.version=$(VERSION)' -o dist/lull.exe ./cmd/lull

# With memory to spare, the linter spends much less time on collecting garbage.
lint: compiler $(GOLANGCI)
	@$(tidily) export GOGC=400 GOMEMLIMIT=3GiB; $(GOLANGCI) run --allow-serial-runners ./...; $(GO) vet -tags system,slow ./...; \
		export CGO_ENABLED=1; $(GOLANGCI) run --allow-serial-runners ./drmaa; $(GO) vet ./drmaa

check: lint
	@$(tidily) $(GO) test -vet=off ./...

# Tests mostly wait. Meanwhile the lab's cache is filled, and the linter is built and run with what
# time is left. A lint that has failed by then ends the run before the stories.
test: root
	@{ $(call apt_install,$(TEST_PACKAGES)); } & apt=$$!; trap wait EXIT; make --no-print-directory build; wait $$apt
	@shellcheck .ci/run packaging/build packaging/scripts/*
	@$(in_own_lab) status=0; \
		run() { $(GO) test -tags system -vet=off -count 1 "$$@"; }; \
		nice -n 5 $(BIN)/lull-lab fetch & fetch=$$!; \
		chrt --idle 0 make --no-print-directory lint & lint=$$!; \
		run -p 4 $$($(GO) list -tags system ./... | grep -vE '^lull/(lab|packaging$$)') && \
		run -p 1 -timeout 30m ./packaging $$($(GO) list -tags system ./lab/... | grep -vx lull/lab/e2e) && \
		wait $$fetch && { kill -0 $$lint 2>/dev/null || wait $$lint; } && \
		run -timeout 60m ./lab/e2e | $(recap) || status=$$?; \
		wait $$fetch || status=$$?; wait $$lint || status=$$?; exit $$status

package-test: ONLY := ^Test(SlowPackages|SlowSetup|Monitoring)
package-test: root build
	@$(call apt_install,$(COMPILER_PACKAGES) $(LAB_PACKAGES) git)
	@$(in_own_lab) $(GO) test -tags system,slow -p 1 -count 1 -timeout 60m -v -run '$(ONLY)' ./packaging ./lab/e2e

soak: root build
	@$(in_own_lab) $(GO) test -tags system,slow -count 1 -timeout 0 -v -run '^TestSoak$$|WithoutItsFirstServer' ./lab/e2e \
		-soak.seed $(SEED) -soak.moves $(MOVES) -soak.outage $(OUTAGE)

vm-test: root
	@$(tidily) $(GO) test -tags system,slow -count 1 -timeout 60m -v ./lab/vm

dialect-test: root build
	@$(in_own_lab) $(GO) test -tags system,slow -count 1 -timeout 30m -v ./lab/dialects

bench: root build
	@$(in_own_lab) mkdir -p dist; status=0; \
		bench() { $(GO) test -tags system -run '^$$' -bench '$(ONLY)' -benchtime 1x -timeout 2h "$$@" || status=$$?; }; \
		bench ./schedule; bench ./lab/e2e -move.plot '$(CURDIR)/dist/pause.svg'; bench ./lab/scale; exit $$status

demo: root build
	@$(tidily) $(BIN)/lull-lab demo $(if $(filter-out 0,$(KEEP)),--keep)

# Go runs one fuzzer at a time.
fuzz:
	@$(tidily) grep -ro --include='*_test.go' '^func Fuzz\w*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		$(GO) test "$${file%/*}" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME); \
	done

clean:
	rm -rf bin dist

root:
	@$(if $(AS_ROOT),:,echo 'cannot boot a lab without root; run "sudo make $(MAKECMDGOALS)"' >&2; exit 1)

# A linter must be built by a Go as new as the code, which may be newer than the one installed.
# It needs no debugging information, but the standard library is already compiled with it.
$(GOLANGCI):
	@echo 'Installing $(@F)'; GOTOOLCHAIN=$$($(GO) env GOVERSION | cut -d' ' -f1) GOBIN='$(@D)' $(GO) install \
		-gcflags all=-dwarf=false -gcflags std= -ldflags '-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
