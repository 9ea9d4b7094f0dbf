PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-gpu setup peers

run: setup
	$(BIN)/python scripts/train.py model=gcn dataset=karate

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

test-gpu: setup
	$(BIN)/pytest -k "gpu or triton"
	$(BIN)/python benchmarks/gcn.py --device cuda
	$(BIN)/python benchmarks/node2vec_gpu.py

# PecanPy needs numpy below 2, so the benchmarks' peers have an environment of their own.
peers: .venv-peers/.installed

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
