PYTHON ?= python3
BIN := .venv/bin
EXTRAS := avalanche,benchmarks,datasets,dev,docs,lora,multitask,nash-mtl,ray,relations,render,serve,tensorboard,transformers
FUZZ_SECONDS ?= 600
GROUPS := slow accuracy browser cluster install
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4

.PHONY: demo docs test $(GROUPS:%=test-%) lint fuzz fuzz-query fuzz-readers

demo: .venv/.core
	$(BIN)/comparelearn demo --out demo

docs: .venv/.docs
	$(BIN)/mkdocs build

test: .venv/.complete
	$(PYTEST)

# The second tier, or one group of it. Set COMPARELEARN_TEST_DATA for the tests on photographs.
$(GROUPS:%=test-%): test-%: .venv/.complete
	$(PYTEST) -m $*

lint: .venv/.complete
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Coverage-guided fuzzing, each for FUZZ_SECONDS. An input that fails is saved in build/.
FUZZ := -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(CURDIR)/build/

fuzz: fuzz-query fuzz-readers

fuzz-query: .venv/.fuzz
	mkdir -p build
	$(BIN)/python tests/fuzz/fuzz_query.py $(FUZZ) -max_len=1024

fuzz-readers: .venv/.fuzz
	mkdir -p build
	$(BIN)/python -m tests.fuzz.fuzz_readers $(FUZZ) -max_len=8192

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/.complete: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@ .venv/.docs

.venv/.docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[docs]'
	touch $@

.venv/.fuzz: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[fuzz]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
