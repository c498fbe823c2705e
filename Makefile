# Each target sets up what it needs in $(VENV). `make test ARGS="-k pairs"` passes arguments on.
PYTHON ?= python3
VENV ?= .venv
ARGS ?=
# For test-oldest and test-newest: a version, which uv finds or fetches, or a path.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15

# CUDA 13 needs driver 580 or newer. `make CUDA=` stays on the CPU whatever the driver.
DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9][0-9]*\)\..*/\1/p')
CUDA ?= $(if $(DRIVER),$(shell [ $(DRIVER) -ge 580 ] && echo cuda13 || echo cuda12))

RUN := $(VENV)/bin/python -m
INSTALLED := $(VENV)/.installed
VOSVIEWER := tests/maps/browser/vosviewer

.PHONY: help demo test test-oldest test-newest recipes vosviewer lint format pins clean
.SECONDARY:

help:
	@echo "make demo         compare first and second order on a corpus that is already installed, and map it"
	@echo "make test         run the tests; with GPUSOS_REQUIRE_GPU=1 a missing GPU fails them"
	@echo "make test-oldest  run them on the oldest Python and dependencies that pyproject.toml admits"
	@echo "make test-newest  run them on the newest Python and dependencies"
	@echo "make recipes      test the recipes that need PyTorch, a downloaded model and UMAP"
	@echo "make vosviewer    fetch and build VOSviewer Online with npm, for the test that loads a map in it"
	@echo "make lint         check style, types and the Dockerfile"
	@echo "make format       reformat the code"
	@echo "make pins         renew the versions in the Docker images"
	@echo "make clean        remove $(VENV) and the caches"

demo: $(INSTALLED)-maps $(CUDA:%=$(INSTALLED)-%)
	@$(RUN) gpusos demo $(ARGS)

test: $(INSTALLED)-test $(CUDA:%=$(INSTALLED)-%)
	$(RUN) pytest $(ARGS)

# Each has an environment of its own, made anew, and its own compiled loops.
test-oldest: TESTED_PYTHON = $(OLDEST_PYTHON)
test-oldest: RESOLUTION = lowest-direct
test-newest: TESTED_PYTHON = $(NEWEST_PYTHON)
test-newest: RESOLUTION = highest
test-oldest test-newest: test-%: $(VENV)/bin/uv
	$< venv --quiet --clear --seed --python $(TESTED_PYTHON) $(VENV)-$*
	$< pip install --quiet --python $(VENV)-$* --resolution $(RESOLUTION) --editable ".[test]"
	bash .ci/spacy-model $(VENV)-$*
	NUMBA_CACHE_DIR=$(abspath $(VENV)-$*)/numba $(VENV)-$*/bin/python -m pytest $(ARGS)

recipes: $(INSTALLED)-test $(INSTALLED)-recipes
	$(RUN) pytest tests/test_recipes.py $(ARGS)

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
	rm -rf $(VENV) $(VENV)-oldest $(VENV)-newest .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist $(VOSVIEWER)/node_modules $(VOSVIEWER)/dist

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit("gpusos needs Python 3.11 or newer: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/bin/uv: | $(VENV)/bin/pip
	$(RUN) pip install --quiet --disable-pip-version-check uv

# One stamp per extra of pyproject.toml.
$(INSTALLED)-%: pyproject.toml | $(VENV)/bin/pip
	$(RUN) pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
