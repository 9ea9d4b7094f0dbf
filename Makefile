PYTHON ?= python$(shell cat .python-version)
PEERS_PYTHON ?= python3.11
UV ?= uv
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
RUN := outputs/karate_$(shell date +%Y-%m-%d_%H-%M-%S)

# pip compiles nothing, which halves the install. Python then does, for what is imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint pytest test-slow test-system test-gpu test-install bench setup sparse peers

run: .venv/.core
	$(BIN)/python scripts/train.py model=gcn dataset=karate output_dir=$(RUN)
	$(BIN)/python scripts/report.py $(RUN)

test: setup
	$(MAKE) --jobs 2 lint pytest

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest:
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: setup
	$(BIN)/pytest -n 2 --dist worksteal -m slow

test-system: setup
	$(BIN)/pytest -m system

# What a user's installer picks today, without constraints.txt. It downloads several GB.
test-install:
	UV=$(UV) tests/install/wheels.sh
	UV=$(UV) tests/install/fresh.sh lowest-direct
	UV=$(UV) tests/install/fresh.sh highest

BENCHMARKS := networks graph_level verbs gcn node_models studies node2vec scale large_graphs \
  recommend recommenders generated_ratings text short_texts word2vec

bench: sparse peers
	for name in $(BENCHMARKS); do \
	  $(BIN)/python benchmarks/$$name.py || exit; \
	done

# torch-scatter and torch-sparse have no wheels, and must be compiled against the installed torch.
sparse: setup
	$(INSTALL) --no-build-isolation --editable '.[sparse]'

test-gpu: setup
	$(BIN)/pytest -k "gpu or triton"
	$(BIN)/python benchmarks/networks.py --device cuda --widths 64
	$(BIN)/python benchmarks/gcn.py --device cuda
	$(BIN)/python benchmarks/node2vec_gpu.py
	$(BIN)/python benchmarks/recommend.py --device cuda
	$(BIN)/python benchmarks/text_gpu.py

# PecanPy needs numpy below 2, and gensim an older Python, so the peers have their own environment.
peers: .venv-peers/.installed

.venv-peers/.installed: benchmarks/peers.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

setup: .venv/.dev

.venv/.core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# uv installs several times faster than pip. It knows none of pip's settings, so pip fetches torch,
# whose build those often choose, and takes over where only it can reach the index.
.venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) uv
	$(BIN)/pip download --quiet --no-deps --dest .venv/wheels --constraint constraints.txt torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python --find-links .venv/wheels \
	  --constraint constraints.txt --editable '.[dev]' || $(INSTALL) --editable '.[dev]'
	rm -r .venv/wheels
	touch .venv/.core $@
