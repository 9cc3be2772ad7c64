PYTHON ?= python3
VENV ?= .venv
TORCH := torch==2.16.0
BIN := $(VENV)/bin

.PHONY: demo test lint weights bench

demo: $(VENV)/.installed
	$(BIN)/lowlight enhance examples/ enhanced/

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

weights: $(VENV)/.installed
	$(if $(DATA),,$(error name the training data: make weights DATA=path/to/data))
	$(BIN)/python -m lowlight_cli.training.recipes --data $(DATA)

bench: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/networks.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(TORCH)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
