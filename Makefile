PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/lorehouse --db .venv/demo.db

# Modules are compiled when first imported, and kept: most that are installed never are imported,
# and many tests start processes.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/installed
	$(DEMO) import examples/conversation.jsonl
	$(DEMO) recall "When do we deploy?" --limit 3
	$(DEMO) context "When do we deploy?"

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile $(PYTEST_FLAGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
