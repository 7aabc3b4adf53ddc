PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
OLDEST_PYTHON ?= 3.10
PYTEST := -m pytest --numprocesses auto --dist loadfile
UV := $(BIN)/uv

.PHONY: demo test test-spawn test-gpu test-versions test-oldest test-newest lint benchmark

# `--diff` exits 1 when there is a patch, which is the point here.
demo: $(READY)
	$(BIN)/deinplace fix --diff examples/recurrent_attention.py; test $$? -eq 1

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

# Workers start as on Windows and macOS.
test-spawn: $(READY)
	DEINPLACE_START_METHOD=spawn OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) tests/verify

test-gpu: $(READY)
	$(BIN)/pytest --gpu

test-versions: test-oldest test-newest

# The second install adds only the tools, and leaves what the first has chosen.
test-oldest: $(UV)
	$(UV) venv --clear --python $(OLDEST_PYTHON) build/oldest
	$(UV) pip install --python build/oldest --resolution lowest-direct --editable .
	$(UV) pip install --python build/oldest --editable ".[dev]"
	VIRTUAL_ENV=$(CURDIR)/build/oldest OMP_NUM_THREADS=1 build/oldest/bin/python $(PYTEST)

test-newest: $(UV)
	$(UV) venv --clear --python $(PYTHON) build/newest
	$(UV) pip install --python build/newest --editable ".[dev]"
	VIRTUAL_ENV=$(CURDIR)/build/newest OMP_NUM_THREADS=1 build/newest/bin/python $(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	$(BIN)/python benchmarks/run.py

$(UV): $(READY)
	$(BIN)/pip install --quiet uv
	touch $@

$(READY): pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
