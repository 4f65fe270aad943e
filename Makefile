PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# LlamaIndex's text splitter fails on hard-linked files, which are uv's default.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --link-mode copy

# The question goes through the environment as it was typed, never through a shell.
unexport Q
demo: export QUESTION := $(value Q)

.PHONY: demo test test-live lint cookbook bench quality

demo: $(VENV)/.base
	@$(BIN)/python cookbook/quickstart.py "$$QUESTION"

test: $(VENV)/.group-test
	$(BIN)/pytest --numprocesses 4 $(ARGS)

test-live: $(VENV)/.group-test
	$(BIN)/pytest -m live -rs tests/test_live.py

lint: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Runs the notebooks and stores their output. OUTPUT=--output-dir=DIR leaves them as they are.
OUTPUT ?= --inplace
cookbook: $(VENV)/.group-cookbook
	PATH="$(abspath $(BIN)):$$PATH" jupyter nbconvert --to notebook --execute $(OUTPUT) \
		--ExecutePreprocessor.record_timing=False --CoalesceStreamsPreprocessor.enabled=True cookbook/*.ipynb

bench: $(VENV)/.group-bench
	$(BIN)/python -m benchmarks.rendering
	$(BIN)/python -m benchmarks.wire
	$(BIN)/python -m benchmarks.pacing
	$(BIN)/python -m benchmarks.features

# The first run unpacks Debian's manuals into .benchmarks. ONLY="retention names" picks some.
ONLY ?= retention fit faithfulness names repeats citations pages fidelity asking loading
quality: $(VENV)/.group-bench
	for name in $(ONLY); do printf '\n## %s\n\n' $$name; $(BIN)/python -m benchmarks.$$name || exit; done

$(VENV)/.base: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("kimisearch needs Python 3.11 or newer: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(INSTALL) --editable ".[langchain,llamaindex]"
	@touch $@

$(VENV)/.group-%: $(VENV)/.base
	$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group $*
	@touch $@
