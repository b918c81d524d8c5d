PYTHON ?= python3
BIN := .venv/bin
# The address of a package index with CPU builds of torch, if pip's own indexes have none.
TORCH_INDEX ?=
TORCH := $(shell grep '^torch==' requirements.txt)

# On Linux, the usual torch brings gigabytes of CUDA libraries. With no NVIDIA GPU, try for the CPU
# build first: it satisfies the pin, and if no index has it, the usual one is installed afterwards.
define try_cpu_torch
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi > /dev/null 2>&1; then \
	  $(1)/pip install --quiet --no-deps $(if $(TORCH_INDEX),--index-url "$(TORCH_INDEX)") \
	    "$(TORCH)+cpu" > /dev/null 2>&1 || \
	  echo "No CPU build of torch was found, so the larger usual one is used. TORCH_INDEX can name one."; \
	fi
endef

.PHONY: run test test-all lint book peers bench

run: .venv/installed
	@$(MAKE) --no-print-directory book > /dev/null
	$(BIN)/gardenpath run causal
	@echo "Open _build/html/index.html for the book, and your own run with:"
	@echo "  $(BIN)/jupyter lab results/pythia-70m-deduped/causal/default/notebook.ipynb"

test: SELECTED = -m "not slow"
test test-all: .venv/installed-dev
	@$(MAKE) --no-print-directory -j 2 lint book
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(SELECTED)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

book: .venv/installed
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	@$(BIN)/gardenpath stale --warn

# Compares our loaders with SAELens and sparsify, which get an environment of their own.
peers: .venv/installed-dev .venv-peers/installed
	GARDENPATH_PEERS=$(CURDIR)/.venv-peers/bin/python $(BIN)/pytest tests/peers

# Times us beside the peers, on an idle machine. BENCH takes tasks and options, such as --help.
bench: .venv/installed-dev .venv-peers/installed
	$(BIN)/python tests/benchmarks/against_peers.py .venv-peers/bin/python $(BENCH)

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(call try_cpu_torch,$(BIN))
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

.venv-peers/installed: tests/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	$(call try_cpu_torch,.venv-peers/bin)
	.venv-peers/bin/pip install --quiet -r $<
	touch $@
