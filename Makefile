PYTHON ?= python3
CORES ?= all
# The pinned versions. `make demo PINS=` takes the newest ones, for a platform that lacks these.
PINS ?= envs/requirements.txt

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --prefer-binary --quiet --disable-pip-version-check $(PINS:%=-c %)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo install test lint docs reference reproduction bench bench-workflow

demo: install
	$(BIN)/fedbenefit run demo --cores $(CORES)

install: .venv/.installed

# Three workers also pay on two cores, since the tests of Flower and SLURM often wait.
test: .venv/.installed-test
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/.installed-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

reference: .venv/.installed-docs
	$(BIN)/python docs/tools/reference.py

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Error: this needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/.installed: pyproject.toml $(PINS) | .venv/pyvenv.cfg
	$(INSTALL) -e .
	@touch $@

.venv/.installed-docs: pyproject.toml $(PINS) | .venv/pyvenv.cfg
	$(INSTALL) -e '.[docs]'
	@touch .venv/.installed $@

.venv/.installed-test: pyproject.toml $(PINS) | .venv/pyvenv.cfg
	$(INSTALL) -e '.[test]'
	@touch .venv/.installed .venv/.installed-docs $@

# MIRROR is a folder or URL that stands in for the site of the authors' release.
FROM := $(if $(MIRROR),--mirror "$$MIRROR")
export MIRROR STROKE

reproduction: install
	$(BIN)/fedbenefit run released --cores $(CORES) $(FROM)
	$(BIN)/fedbenefit run corrected --cores $(CORES) $(FROM)
	$(BIN)/fedbenefit run paper reproduction --cores $(CORES) $(FROM)

bench: .venv/.installed-test
	$(BIN)/python benchmarks/run.py --mirror "$$MIRROR"
	$(BIN)/python benchmarks/decision.py --mirror "$$MIRROR"

bench-workflow: .venv/.installed-test
	$(BIN)/python benchmarks/workflow.py --mirror "$$MIRROR" --stroke "$$STROKE"
	$(BIN)/python benchmarks/local_fair.py --mirror "$$MIRROR"
	$(BIN)/python benchmarks/sweep.py
