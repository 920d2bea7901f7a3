PYTHON ?= python3
BIN := .venv/bin
EXTRAS := avalanche,datasets,dev,multitask,ray,relations,render,serve,transformers

.PHONY: demo test test-slow lint

demo: .venv/.core
	$(BIN)/comparelearn demo --out demo

test: .venv/.complete
	$(BIN)/pytest

# Real CLIP, clean installs and renders. Set COMPARELEARN_TEST_DATA for the tests on photographs.
test-slow: .venv/.complete
	$(BIN)/pytest -m slow

lint: .venv/.complete
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/.complete: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
