PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV := .venv/.dev
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

# Values reach the commands through the environment, so that no character in them means anything to make or the shell.
override CHECKER := $(value CHECKER)
override RUN := $(value RUN)
override BACKEND := $(value BACKEND)
override OUT := $(value OUT)
export INDOUBT_CHECKER = $(CHECKER)
export INDOUBT_RUN = $(RUN)
export INDOUBT_BACKEND = $(BACKEND)
export INDOUBT_OUT = $(OUT)
OUT_DIR = "$${INDOUBT_OUT:-results/latest}"
GENERATED_DIR = "$${INDOUBT_OUT:-results/latest}-generated"
BENCH = $(BIN)/indoubt bench --backend "$${INDOUBT_BACKEND:-auto}" \
	$${INDOUBT_CHECKER:+"--checker=$$INDOUBT_CHECKER"} $${INDOUBT_RUN:+-k} $${INDOUBT_RUN:+"$$INDOUBT_RUN"}

.PHONY: corpus-bench compare baseline generated-bench generated-compare generated-baseline
.PHONY: test lint docker-image drivers speed soak mutants

corpus-bench: $(READY)
	@$(BENCH) --out $(OUT_DIR)

compare: $(READY)
	@$(BIN)/indoubt compare -- results/baseline $(OUT_DIR)

# Accepts the latest results, and rewrites the README's tables from them.
baseline: $(READY)
	cp $(OUT_DIR)/results.json $(OUT_DIR)/results.md results/baseline/
	$(BIN)/python scripts/readme_tables.py

generated-bench: $(READY)
	@$(BENCH) --generate 300 --seed 2718 --out $(GENERATED_DIR)

generated-compare: $(READY)
	@$(BIN)/indoubt compare -- results/baseline-generated $(GENERATED_DIR)

generated-baseline: $(READY)
	mkdir -p results/baseline-generated
	cp $(GENERATED_DIR)/results.json $(GENERATED_DIR)/results.md results/baseline-generated/
	$(BIN)/python scripts/readme_tables.py

test: $(DEV)
	$(BIN)/pytest

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docker-image: $(READY)
	PATH="$$PWD/$(BIN):$$PATH" sh docker/build-base.sh

drivers: $(DEV)
	$(BIN)/python corpus/programs/sweep_all.py

speed: $(DEV)
	$(BIN)/python -m benchmarks.speed

soak: $(DEV)
	$(BIN)/python -m benchmarks.soak
	INDOUBT_SEQUENCES=2000 $(BIN)/pytest tests/bench/test_confirm.py

mutants: $(DEV)
	$(BIN)/python -m benchmarks.mutants

# Set-up speaks on stderr, so that the first line of a benchmark's output still names its back end.
$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "indoubt needs Python 3.11 or later: make PYTHON=...")'
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(INSTALL) . >&2
	@$(BIN)/python -m compileall -q harness
	@touch $@

$(DEV): $(READY)
	$(INSTALL) '.[dev]'
	@touch $@
