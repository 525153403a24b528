PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# pip compiles what it copies, and an editable install is not copied.
COMPILE := $(BIN)/python -m compileall -q libs services models

.PHONY: setup demo test lint bench protos

# Everything: the gateway's hardware libraries, training, both labs and the checks.
setup: .venv/.everything
	sh deploy/get-nats-server.sh

# Coaches a simulated session. It needs neither a broker nor torch.
demo: .venv/.core
	$(BIN)/pacenote demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.everything
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	@$(BIN)/python benchmarks/product.py

protos: .venv/.everything
	sh protos/generate.sh

# pip is the target because a venv that failed, as on Debian without python3-venv, has its python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/.everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	$(COMPILE)
	touch .venv/.core $@
