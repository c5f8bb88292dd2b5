# Each target makes .venv and installs what it needs, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
EXTRAS := deep,text,xgboost,postgres,spark,dev,bench

.PHONY: demo install test lint bench constraints

demo: .venv/core
	$(BIN)/fraudsieve demo

install: .venv/everything

test: .venv/everything
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder with the public tables that docs/benchmarks.md names.
bench: .venv/everything
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA))

constraints: .venv/everything
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools \
		| sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/everything: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$(EXTRAS)]"
	touch $@ .venv/core
