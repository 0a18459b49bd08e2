# Each target sets up what it needs in its own environment.
PYTHON ?= python3
PLAIN := .venv
FULL := .venv-test

.PHONY: demo test test-all test-extra lint

demo: $(PLAIN)/installed
	$(PLAIN)/bin/floorcast demo

test: $(FULL)/installed
	$(FULL)/bin/pytest -q -n auto --dist loadfile

test-all: test test-extra

# These download small pretrained models, and need Chromium on the PATH.
test-extra: $(FULL)/installed
	$(FULL)/bin/pytest -q -n auto --dist loadfile -m "hub or browser"

lint: $(FULL)/installed
	$(FULL)/bin/ruff check .
	$(FULL)/bin/ruff format --check .
	$(FULL)/bin/mypy

$(PLAIN)/installed: pyproject.toml
	$(PYTHON) -m venv $(PLAIN)
	$(PLAIN)/bin/pip install -q -e .
	touch $@

# torch comes first and pinned, so that no other package picks a larger build.
$(FULL)/installed: pyproject.toml
	$(PYTHON) -m venv $(FULL)
	$(FULL)/bin/pip install -q torch==2.13.0
	$(FULL)/bin/pip install -q -e ".[dev]"
	touch $@
