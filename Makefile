PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: examples regression test lint frameworks

examples: $(VENV)/.test
	$(BIN)/pytest examples -v

# Fails, on purpose.
regression: $(VENV)/.test
	EXAMPLE_REGRESSION=1 $(BIN)/pytest examples/test_research.py

test: $(VENV)/.test
	$(BIN)/pytest -n auto

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

frameworks: $(VENV)/.test $(VENV)/.frameworks .node/node_modules
	$(BIN)/pytest -n auto tests/frameworks
	$(BIN)/pytest -n auto -m slow

# With no npm, the tests of Node children skip.
.node/node_modules:
	if command -v npm >/dev/null; then npm install --silent --no-save --no-package-lock --prefix .node openai@6; fi

# .test, .lint and .frameworks each mark one extra as installed.
$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
