# make                      builds the command and the C library into target/stage
# make install PREFIX=DIR   copies them there
# make wheel                builds the Python package, with the command and the libraries, into target/wheels
# make dist                 builds a tarball for glibc 2.28 and later
# make test                 runs every check
# make bench                measures the overhead; AGAINST=COMMIT compares it with that commit's
# make stress               kills and forks a recording program a thousand times, and runs the longer tests

PREFIX ?= /usr/local
CARGO ?= cargo
PROFILE := dist
# The command gains little from link-time optimization. A profile of its own lets it be built beside the libraries.
COMMAND_PROFILE := $(PROFILE:dist=release)
VERSION := $(shell packaging/version)
ARCH := $(shell uname -m)
VENV := target/venv
PYTHON ?= python3
WHEELS := target/wheels
export CARGO_TARGET_DIR := $(CURDIR)/target
# Cargo has its own jobs, and would warn that it cannot reach make's.
unexport MAKEFLAGS MFLAGS

LIBRARY := --locked --profile $(PROFILE) -p omnitrace-capi --lib --crate-type cdylib,staticlib
LIBRARY_FLAGS := -C link-arg=-Wl,-soname,libomnitrace.so.$(firstword $(subst ., ,$(VERSION)))
PRELOAD := --locked --profile $(PROFILE) -p omnitrace-preload
COMMAND := --locked --profile $(COMMAND_PROFILE) -p omnitrace-cli --bin omnitrace
MODULE := --locked --profile $(PROFILE) -p omnitrace-python

.PHONY: stage libraries command install wheel dist test test-rust lint lint-page bench stress

stage:
	$(MAKE) --jobs=2 --no-print-directory PROFILE=$(PROFILE) CARGO="$(CARGO)" libraries command
	packaging/stage target/$(PROFILE) target/$(COMMAND_PROFILE)/omnitrace target/stage

# LLD leaves the PLT without an unwind table, so the backtrace of a signal that came there would end early.
GNU_LD := -C link-arg=-fuse-ld=bfd

libraries:
	$(CARGO) rustc $(LIBRARY) -- $(LIBRARY_FLAGS) $(GNU_LD)
	$(CARGO) rustc $(PRELOAD) -- $(GNU_LD)

command:
	$(CARGO) rustc $(COMMAND)

install: stage
	mkdir -p "$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)"
	cp -RP --remove-destination target/stage/. "$(DESTDIR)$(PREFIX:~/%=$(HOME)/%)"

wheel: stage
	$(CARGO) rustc $(MODULE)
	"$(PYTHON)" packaging/python_wheel.py target/stage target/$(PROFILE)/libomnitrace_python.so "$(WHEELS)"

# Zig's linker knows the symbol versions of old C libraries.
DIST := omnitrace-$(VERSION)-$(ARCH)-linux
ZIG_BUILT := target/$(ARCH)-unknown-linux-gnu
ZIG := PATH="$(CURDIR)/target/zig/bin:$$PATH" XDG_CACHE_HOME="$(CURDIR)/target/zig/cache" \
	cargo-zigbuild rustc --target $(ARCH)-unknown-linux-gnu.2.28

dist: target/zig/ready
	$(ZIG) $(LIBRARY) -- $(LIBRARY_FLAGS)
	$(ZIG) $(PRELOAD) --features own-unwinder
	$(ZIG) $(COMMAND)
	packaging/stage $(ZIG_BUILT)/$(PROFILE) $(ZIG_BUILT)/$(COMMAND_PROFILE)/omnitrace target/$(DIST)
	tar -C target --owner=0 --group=0 -czf target/$(DIST).tar.gz $(DIST)
	@echo "wrote target/$(DIST).tar.gz"

# The optimized build leaves cores idle as it links, so it runs beside the rest.
test:
	$(MAKE) --jobs=2 --output-sync wheel test-rust
	$(MAKE) --jobs=2 --output-sync pytest-builds pytest-untimed
	$(MAKE) pytest-timed

# The lanes of tests/lanes.py.
pytest-%:
	$(VENV)/bin/pytest --lane=$*

test-rust: lint
	$(CARGO) test --locked --workspace

# Checking the benchmarks links nothing, so Perfetto's C++ is not built for it.
lint: lint-page $(VENV)/ready
	$(CARGO) fmt --all --check
	rustfmt --check --edition 2024 $$(find examples/mixed/build.rs examples/mixed/src tests/harnesses/*/src tests/outside/src tests/fuzz/*.rs -name '*.rs')
	$(CARGO) fmt --manifest-path benches/Cargo.toml --all --check
	PERFETTO_SYS_LIB_DIR=unused $(CARGO) clippy --locked --manifest-path benches/Cargo.toml --workspace \
		--no-default-features --features overhead/subscriber -- -D warnings
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	$(CARGO) clippy --locked -p omnitrace-marks -- -D warnings
	$(CARGO) clippy --locked --features disabled,capi -- -D warnings
	cp Cargo.lock tests/promises
	$(CARGO) fmt --manifest-path tests/promises/Cargo.toml --all --check
	$(CARGO) clippy --manifest-path tests/promises/Cargo.toml --workspace \
		--features capi,criterion,tracing -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# Node only checks the HTML page. The browser tests take axe-core from the same tools.
PAGE_TOOLS := target/page-tools
ifneq ($(shell command -v npm),)
lint-page: $(PAGE_TOOLS)/ready
	$(PAGE_TOOLS)/node_modules/.bin/tsc --project tests/page
	NODE_PATH=$(PAGE_TOOLS)/node_modules $(PAGE_TOOLS)/node_modules/.bin/eslint --config tests/page/eslint.config.cjs omnitrace-cli/page
	$(PAGE_TOOLS)/node_modules/.bin/prettier --config tests/page/prettier.json --check omnitrace-cli/page/script
else
lint-page:
	@echo "skipped: tsc, ESLint and Prettier on the HTML page need the system packages nodejs and npm"; test -z "$$NO_SKIPS"
endif

$(PAGE_TOOLS)/ready: tests/page/package.json tests/page/package-lock.json
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --silent
	touch $@

stress: wheel $(VENV)/ready
	$(VENV)/bin/python tests/stress.py
	$(VENV)/bin/python tests/failing_calls.py
	$(VENV)/bin/pytest -m stress

bench: wheel $(VENV)/ready
	$(CARGO) build --locked --release --manifest-path benches/Cargo.toml --workspace
	$(CARGO) build --locked --release -p omnitrace-example-service
	$(if $(AGAINST),BASELINE=$$(benches/baseline "$(AGAINST)") || exit; export BASELINE;) \
		target/release/overhead $(ROWS); status=$$?; target/release/analysis $(ROWS) || status=1; \
		target/release/services $(ROWS) || status=1; \
		$(if $(filter corpus,$(or $(ROWS),corpus)),(cd tests && python3 -m corpus.bench ../target/stage) || status=1;) \
		$(if $(filter causal,$(or $(ROWS),causal)),$(CARGO) build --locked -p omnitrace-tests --bin causal \
			&& python3 tests/causal/bench.py target/stage target/debug/causal || status=1;) \
		$(if $(filter what-if,$(or $(ROWS),what-if)),(cd tests && $(abspath $(VENV))/bin/python -m corpus.what_if ../target/stage) || status=1;) \
		$(if $(filter functions,$(or $(ROWS),functions)),(cd tests && python3 -m patched.bench ../target) || status=1;) \
		$(if $(filter python,$(or $(ROWS),python)),$(VENV)/bin/python benches/python/rows.py "$(PYTHON)" || status=1;) \
		$(if $(filter page,$(or $(ROWS),page)),$(VENV)/bin/python benches/page/visits.py target/release || status=1;) \
		exit $$status

$(VENV)/ready: tests/requirements.txt
target/zig/ready: packaging/requirements.txt
target/%/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $^
	touch $@
