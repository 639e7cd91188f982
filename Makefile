PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/lorehouse --db .venv/demo.db

.PHONY: demo test lint

demo: .venv/installed
	$(DEMO) import examples/conversation.jsonl
	$(DEMO) recall "When do we deploy?" --limit 3
	$(DEMO) context "When do we deploy?"

# Many tests start processes, and each would compile the source again where bytecode is not kept.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n 3 --dist loadfile $(PYTEST_FLAGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
