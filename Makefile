# Each target sets up what it needs in $(VENV). `make test ARGS="-k pairs"` passes arguments on.
PYTHON ?= python3
VENV ?= .venv
ARGS ?=
# For test-oldest and test-newest: a version, which uv finds or fetches, or a path.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15

# CUDA 13 needs driver 580 or newer, and compute capability 7.5 or more on every card: a V100 or P100 needs CUDA 12.
# `make CUDA=` stays on the CPU whatever the machine.
least = $(shell nvidia-smi --query-gpu=$1 --format=csv,noheader 2>/dev/null | grep '^[0-9]' | sort -n | head -n 1)
DRIVER := $(call least,driver_version)
CAPABILITY := $(call least,compute_cap)
CUDA ?= $(if $(DRIVER),$(shell echo $(DRIVER) $(CAPABILITY) | awk '{ print "cuda" (int($$1) >= 580 && $$2 >= 7.5 ? 13 : 12) }'))

RUN := $(VENV)/bin/python -m
INSTALLED := $(VENV)/.installed
VOSVIEWER := tests/maps/browser/vosviewer
# A file's tests stay in one process, so that its costly fixtures are made once.
PARALLEL ?= --numprocesses auto --maxprocesses 8 --dist loadfile
# CuPy without a GPU has an environment of its own, so that `make test` sees the machine as it is.
CUDA_VENV := $(VENV)-cuda
CUDA_TESTS := env GPUSOS_REQUIRE_GPU=1 $(CUDA_VENV)/bin/python -m pytest
PRETEND_GPU_RUN := sh tests/tools/pretend-gpu/run
STAND_IN_RUN := sh tests/tools/cupy-on-cpu/run

# The tests already fill the cores, and BLAS's idle threads would spin beside them.
test test-oldest test-newest: export OPENBLAS_NUM_THREADS ?= 1
# Many tests start Python anew, which takes over twice as long if it may keep no bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-cuda test-cards test-tools gpu-report gpu-docs test-oldest test-newest recipes vosviewer lint format pins clean
.SECONDARY:

help:
	@echo "make demo         compare first and second order on a corpus that is already installed, and map it"
	@echo "make test         run the tests on all cores (PARALLEL= for one); with GPUSOS_REQUIRE_GPU=1 a missing GPU fails them"
	@echo "make test-cuda    run the GPU's tests without one, on the real CuPy over a pretend card"
	@echo "make test-cards   run the backend's tests on the other pretend cards, on two at once, and on cupy-on-cpu"
	@echo "make test-tools   test those two tools"
	@echo "make gpu-report   prove and time this machine's GPU in under nine minutes, into gpu-report.jsonl"
	@echo "make gpu-docs     fill docs/performance.md from that file"
	@echo "make test-oldest  run them on the oldest Python and dependencies that pyproject.toml admits"
	@echo "make test-newest  run them on the newest Python and dependencies"
	@echo "make recipes      run the tests that need PyTorch, a downloaded model or UMAP"
	@echo "make vosviewer    fetch and build VOSviewer Online with npm, for the test that loads a map in it"
	@echo "make lint         check style, types and the Dockerfile"
	@echo "make format       reformat the code"
	@echo "make pins         renew the versions in the Docker images"
	@echo "make clean        remove $(VENV) and the caches"

demo: $(INSTALLED)-maps $(CUDA:%=$(INSTALLED)-%)
	@$(RUN) gpusos demo $(ARGS)

test: $(INSTALLED)-test $(CUDA:%=$(INSTALLED)-%)
	$(RUN) pytest $(PARALLEL) $(ARGS)

test-cuda: $(CUDA_VENV)/.installed
	$(PRETEND_GPU_RUN) $(CUDA_TESTS) $(PARALLEL) -m "cuda or nvrtc" $(ARGS)

test-cards: $(CUDA_VENV)/.installed
	for cards in rtx3060 t4 h100,t4; do \
	  PRETEND_GPU=$$cards $(PRETEND_GPU_RUN) $(CUDA_TESTS) $(PARALLEL) -m cuda tests/backends tests/maps/test_layouts.py $(ARGS) || exit; \
	done
	$(STAND_IN_RUN) $(CUDA_TESTS) $(PARALLEL) -m cuda tests/backends $(ARGS)

test-tools: $(CUDA_VENV)/.installed
	$(PRETEND_GPU_RUN) $(CUDA_TESTS) tests/tools/pretend-gpu/test_pretend_gpu.py $(ARGS)
	$(STAND_IN_RUN) $(CUDA_TESTS) tests/tools/cupy-on-cpu/test_stand_in.py $(ARGS)

# With GPU_PYTHON=python3, nothing is installed: that Python must have what docs/performance.md lists.
gpu-report: $(if $(GPU_PYTHON),,$(INSTALLED)-test $(INSTALLED)-torch $(CUDA:%=$(INSTALLED)-%))
	$(or $(GPU_PYTHON),$(VENV)/bin/python) -m benchmarks.gpu.report $(ARGS)

gpu-docs: $(INSTALLED)-bench
	$(RUN) benchmarks.gpu.publish $(ARGS)

# Each has an environment of its own, made anew, and its own compiled loops.
test-oldest: TESTED_PYTHON = $(OLDEST_PYTHON)
test-oldest: RESOLUTION = lowest-direct
test-newest: TESTED_PYTHON = $(NEWEST_PYTHON)
test-newest: RESOLUTION = highest
test-oldest test-newest: test-%: $(VENV)/bin/uv
	$< venv --quiet --clear --seed --python $(TESTED_PYTHON) $(VENV)-$*
	$< pip install --quiet --python $(VENV)-$* --resolution $(RESOLUTION) --editable ".[test]"
	bash .ci/spacy-model $(VENV)-$*
	NUMBA_CACHE_DIR=$(abspath $(VENV)-$*)/numba $(VENV)-$*/bin/python -m pytest $(PARALLEL) $(ARGS)

recipes: $(INSTALLED)-test $(INSTALLED)-recipes
	$(RUN) pytest -k "test_recipes or torch or encoder" $(ARGS)

vosviewer:
	cd $(VOSVIEWER) && npm install --no-audit --no-fund --no-package-lock --legacy-peer-deps --loglevel=error
	cd $(VOSVIEWER) && npm run --silent build

lint: $(INSTALLED)-lint
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(VENV)/bin/hadolint docker/Dockerfile

format: $(INSTALLED)-lint
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

pins: | $(VENV)/bin/pip
	$(RUN) pip install --quiet --dry-run --ignore-installed --report $(VENV)/pins.json ".[cuda13,dask]"
	$(VENV)/bin/python docker/pin.py < $(VENV)/pins.json > docker/constraints.txt

clean:
	rm -rf $(VENV) $(CUDA_VENV) $(VENV)-oldest $(VENV)-newest .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist $(VOSVIEWER)/node_modules $(VOSVIEWER)/dist

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit("gpusos needs Python 3.11 or newer: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/bin/uv: | $(VENV)/bin/pip
	$(RUN) pip install --quiet --disable-pip-version-check uv

$(CUDA_VENV)/.installed: pyproject.toml | $(VENV)/bin/uv
	$(VENV)/bin/uv venv --quiet --allow-existing --seed --python $(VENV)/bin/python $(CUDA_VENV)
	$(VENV)/bin/uv pip install --quiet --python $(CUDA_VENV) --editable ".[test,pretend-gpu]"
	@touch $@

# One stamp per extra of pyproject.toml.
$(INSTALLED)-%: pyproject.toml | $(VENV)/bin/pip
	$(RUN) pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
