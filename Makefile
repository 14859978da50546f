PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PACKAGES := app benchmarks encodings formats generate model runtime solver verify
EDITABLE := --quiet --config-settings editable_mode=strict --editable
DEMO := build/demo
DEMO_NEEDS := lazy-loader loky numba psutil
QUIETLY := install --disable-pip-version-check --quiet --no-warn-conflicts

# Installing again wipes build/, and the compiled kernels would go with it.
export NUMBA_CACHE_DIR ?= $(abspath $(VENV))/numba-cache
PIP_INSTALL := PYTHONWARNINGS=ignore $(BIN)/python -m pip install --disable-pip-version-check

.PHONY: install demo test lint format bench reproduce clean

# The folder of links is named after the version, and lint would check one left by an earlier version.
$(VENV)/dependencies: setup.cfg
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	rm -rf build/__editable__*
	$(PIP_INSTALL) $(EDITABLE) '.[dev]'
	touch $@

# A strict editable install links file by file, so it is repeated when the list of files changes.
# It is byte-compiled as a wheel is, since with PYTHONDONTWRITEBYTECODE each start would take twice as long.
install: $(VENV)/dependencies
	@find $(PACKAGES) -type f -not -path '*/__pycache__/*' | sort > $(VENV)/sources.new
	@{ test -d build/__editable__* && cmp -s $(VENV)/sources.new $(VENV)/sources; } || \
		{ rm -rf build/__editable__* && $(PIP_INSTALL) --no-deps --no-build-isolation $(EDITABLE) .; }
	@mv $(VENV)/sources.new $(VENV)/sources
	@$(BIN)/python -m compileall -q build/__editable__*

# The demo calls no solver and no Yosys, so its environment gets only the libraries that it loads.
demo:
	test -x $(DEMO)/bin/python || $(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip $(QUIETLY) $(foreach name,$(DEMO_NEEDS),'$(shell grep -o '$(name)>=.*' setup.cfg)')
	rm -rf build/lib
	$(DEMO)/bin/python -m pip $(QUIETLY) --no-deps .
	cp examples/demo/gatewright.toml $(DEMO)
	$(DEMO)/bin/gatewright synth present -o $(DEMO)/present.v
	$(DEMO)/bin/gatewright synth skipjack -o $(DEMO)/skipjack.v
	$(DEMO)/bin/gatewright certify $(DEMO)

test: install
	$(BIN)/pytest --numprocesses=auto --dist=loadfile

# From the root, mypy would not see the folders as one package and would check almost nothing.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/__editable__*/ && $(BIN)/mypy --config-file $(CURDIR)/pyproject.toml \
		--cache-dir $(CURDIR)/.mypy_cache gatewright
	cd build/__editable__*/ && $(BIN)/lint-imports --no-cache --no-logo $(CURDIR)/pyproject.toml

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

# For instance: make bench BENCH="synth equiv-logic --seed 7 --abc ~/abc/abc"
bench: install
	$(BIN)/python -m gatewright.benchmarks.commands $(BENCH)

reproduce: install
	$(BIN)/gatewright reproduce -o results

clean:
	rm -rf build *.egg-info $(VENV)
