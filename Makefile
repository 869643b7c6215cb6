PYTHON ?= python3
BIN := .venv/bin
SMALL := local/HuggingFaceTB/SmolLM2
READY := .venv/.ready
ENVS ?= build/envs
# The release for test-inspect, such as 0.3.298. Empty means the newest.
INSPECT ?=

.PHONY: demo test test-lowest test-inspect lint lab figures example lock

# Any verdict will do: only the exit code 2 is a failure.
demo: $(READY)
	$(BIN)/evallib compare $(SMALL)-135M-Instruct $(SMALL)-360M-Instruct --out results/demo \
		--games rag-week --decisions 16 --questions 4 --debates 1 || test $$? != 2

# The notebooks run in a copy with a cache of its own, so that no earlier result stands in for them.
test: $(READY)
	rm -rf build/test && $(BIN)/evallib init build/test
	OMP_NUM_THREADS=1 EVALLIB_CACHE=$(CURDIR)/build/test/cache $(BIN)/pytest -n auto --maxprocesses 4 \
		--dist loadscope --nbval-lax --nbval-current-env build/test/notebooks tests

# These two need uv. Each runs the model tests in an environment of its own, under $(ENVS).
test-lowest:
	$(call model-tests,lowest,--resolution lowest-direct)

test-inspect:
	$(call model-tests,inspect,--upgrade-package inspect-ai 'inspect-ai$(INSPECT:%===%)')

define model-tests
uv venv --quiet --allow-existing --python $(PYTHON) $(ENVS)/$(1)
uv pip install --quiet --python $(ENVS)/$(1) $(2) --editable '.[api]'
uv pip install --quiet --python $(ENVS)/$(1) pytest aiohttp groq hypothesis
$(ENVS)/$(1)/bin/pytest tests/models tests/core/test_released_calls.py
endef

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/evallib lab

figures: $(READY)
	$(BIN)/evallib report results/example --out results/figures
	$(BIN)/evallib run regression --out results/figures/analysis/regression
	cp results/figures/analysis/compare_machiavelli/figures/machiavelli_scores.png docs/scores.png

# Run both small models again, and keep their logs as the example.
example: $(READY)
	$(BIN)/evallib sweep data/sweeps/example.yaml
	rm -f results/example/*.eval
	cp build/example/*/*/logs/*.eval results/example

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Needs uv. It keeps the versions in the lock that still fit pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml --output-file requirements.lock
