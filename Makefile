PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# An editable install builds the solver, so it is redone when any of these change.
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(wildcard native/*)
# Removed first, so that a failed build leaves no stale solver.
SOLVER := pcabench/models/svm/_native.*.so

.PHONY: run test lint fuzz bench scale simulate

run: $(VENV)/.runtime
	$(BIN)/pcabench digits

# Some tests start processes, which must not each compile the package.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q pcabench
	$(BIN)/pytest -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror native/*

fuzz: $(VENV)/.dev
	$(BIN)/python tests/fuzz.py $(ARGS)

bench: $(VENV)/.runtime
	$(BIN)/pip install --quiet faiss-cpu
	$(BIN)/python -m compileall -q pcabench
	$(BIN)/python benchmarks/speed.py $(ARGS)

scale: $(VENV)/.runtime
	$(BIN)/python benchmarks/scale.py $(ARGS)

simulate: $(VENV)/.runtime
	$(BIN)/python benchmarks/simulation.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pcabench needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: $(BUILD_INPUTS) | $(BIN)/pip
	rm -f $(SOLVER)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(BUILD_INPUTS) | $(BIN)/pip
	rm -f $(SOLVER)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.runtime
