PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-gpu setup

run: setup
	$(BIN)/python scripts/train.py model=gcn dataset=karate

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

test-gpu: setup
	$(BIN)/pytest -m gpu
	$(BIN)/python benchmarks/gcn.py --device cuda

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
