PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test lowest benchmark

.venv/ready: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Two processes share the cores, so idle threads must sleep and not spin. tests/conftest.py orders the files.
# Thousands of small fits would each get their memory from the kernel anew, so malloc keeps what is freed.
# The tests start dozens of processes. Under PYTHONDONTWRITEBYTECODE each would compile the package again.
test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno fmt --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q src
	OMP_WAIT_POLICY=passive OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 \
		MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432 \
		$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

docs: .venv/ready
	$(BIN)/python docs/generate_api.py

lowest:
	.ci/lowest

DATA ?= demo/synthetic.csv

demo: .venv/ready $(filter demo/synthetic.csv,$(DATA))
	@mkdir -p demo
	@$(BIN)/python examples/demo.py "$(DATA)" demo

demo/synthetic.csv: .venv/ready
	@mkdir -p demo
	$(BIN)/reviewrec sample -o $@

SETS ?= ../shared/data

benchmark: .venv/ready .venv-peers/ready
	$(BIN)/python benchmarks/training_speed.py "$(SETS)" --peer .venv-peers/bin/python

.venv-peers/ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
