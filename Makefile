# Each target makes .venv if need be, and installs there only what that target uses.
PYTHON ?= python3
VENV := .venv
PORT ?= 8000
BIN := $(VENV)/bin
NPM_PACKAGES := playground/node_modules/.package-lock.json

.PHONY: demo test lint lint-scripts bench notebooks site playground clean

demo: $(VENV)/with-nothing
	@$(BIN)/chalkgrad replay

test: $(VENV)/with-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lint-scripts: $(NPM_PACKAGES)
	npm --prefix playground run --silent lint

# For some of the tables only: make bench ONLY="engine calculus"
bench: $(VENV)/with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

# In a container one is often root, which Jupyter refuses unless told.
notebooks: $(VENV)/with-notebooks
	$(BIN)/jupyter lab --allow-root notebooks

site: $(NPM_PACKAGES) $(VENV)/with-nothing
	rm -rf out/playground
	$(BIN)/python -m playground.build out/playground

playground: site
	$(BIN)/python -u -m http.server --bind 127.0.0.1 --directory out/playground $(PORT)

clean:
	rm -rf $(VENV) autograd/storage/built_* out playground/node_modules

$(NPM_PACKAGES): playground/package-lock.json
	@command -v npm >/dev/null || { echo "The playground is built with npm. Install Node.js 18 or later."; exit 1; }
	npm --prefix playground ci --no-audit --no-fund

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chalkgrad needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

# An install compiles the engine, so an edit to the package may call for another.
$(VENV)/with-%: setup.cfg setup.py $(wildcard autograd/*.py autograd/storage/*.p*) | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".$(subst [nothing],,[$*])"
	@touch $@
