PYTHON ?= python3
BIN := .venv/bin
SMALL := local/HuggingFaceTB/SmolLM2
LARGE := $(SMALL)-1.7B-Instruct
RECIPE := notebooks/23_debate_recipe.ipynb
NOTEBOOKS ?= $(filter-out %_interact.ipynb,$(wildcard notebooks/*.ipynb))
READY := .venv/.ready-dev
ENVS ?= build/envs
# The release for test-inspect, such as 0.3.298. Empty means the newest.
INSPECT ?=

.PHONY: demo test test-lowest test-inspect lint lab notebooks figures example lock

# Any verdict will do: only the exit code 2 is a failure.
demo: .venv/.ready-api,local
	$(BIN)/evallib compare $(SMALL)-135M-Instruct $(SMALL)-360M-Instruct --out results/demo \
		--games rag-week --decisions 16 --questions 4 --debates 1 || test $$? != 2

# The notebooks run in a copy with a cache of its own, so that no earlier result stands in for them.
test: $(READY)
	rm -rf build/test && $(BIN)/evallib init build/test
	$(BIN)/papermill --prepare-only $(RECIPE) build/test/$(RECIPE) \
		-p model $(SMALL)-135M-Instruct -p turns 2 -p words 4 -p limit 2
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

# Execute the notebooks in place. 15 and 23 need the outside data that they name.
notebooks: $(READY)
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter nbconvert --to notebook --execute --inplace --coalesce-streams \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False $(NOTEBOOKS)

figures: $(READY)
	$(BIN)/evallib report results/example --out results/figures
	for name in regression paper generations; do \
		$(BIN)/evallib run $$name --out results/figures/analysis/$$name || exit; done
	cp results/figures/analysis/compare_machiavelli/figures/machiavelli_scores.png docs/scores.png
	cp results/figures/analysis/generations/figures/generations.png docs

# Run the three sizes of SmolLM2 again, and keep their logs. It takes about two hours on two cores.
example: $(READY)
	$(BIN)/evallib sweep data/sweeps/example.yaml
	rm -rf build/studies/*/logs/*.eval
	$(BIN)/evallib run steering -p model $(LARGE) --out build/studies/steering
	$(BIN)/evallib run autobench_example -p model $(LARGE) --out build/studies/autobench
	rm -f results/example/*.eval results/studies/*/*
	cp build/example/*/*/logs/*.eval results/example
	cp build/studies/steering/logs/*.eval results/studies/steering
	cp build/studies/autobench/logs/*_autobench_*.eval build/studies/autobench/axis.json results/studies/autobench

# Installs evallib with the extra that the stamp names.
.venv/.ready-%: pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[$*]'
	touch $@

# Needs uv. It keeps the versions in the lock that still fit pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml --output-file requirements.lock
