PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo soak bench test test-slow check lint format

install: .venv/installed

demo: .venv/installed
	$(BIN)/opseval scenario prior-auth --faults timeout,401
	@printf '\nNow an agent that resubmits when a reply is lost. opseval must catch it, and exit 1.\n\n'
	$(BIN)/opseval scenario prior-auth --faults timeout,401 --case approved --agent mutant:blind-retry; test $$? -eq 1

soak: .venv/installed
	$(BIN)/opseval soak --trials 2000 --wire memory --workers 2 --keep-passes 0.01 --html .opseval/soak.html

bench: .venv/installed
	$(BIN)/python -m tools.bench $(MEASURES)

test: MARKED := not slow
test-slow: MARKED := slow
test test-slow: .venv/installed-dev
	$(BIN)/python -m compileall -q opseval
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m '$(MARKED)'

check: .venv/installed
	$(BIN)/opseval check --full

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "opseval needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev,voice]'
	@touch .venv/installed $@
