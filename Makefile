PYTHON ?= python3
BIN := .venv/bin
export PATH := $(abspath $(BIN)):$(PATH)
COMPILED := setup.py pyproject.toml $(shell find src -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/piscan example demo
	$(BIN)/piscan run demo/reads.bam -o demo/calls.tsv
	head -n 5 demo/calls.tsv

test: lint
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter %.pyx %.pxd,$(COMPILED))
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(COMPILED) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: $(COMPILED) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
