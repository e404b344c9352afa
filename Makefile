PYTHON ?= python3
BIN := .venv/bin
apt = { apt-get update -qq && apt-get install -qq -y $(1); }

# Container images often set this, and each run of Pulumi would then compile its SDKs anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lab e2e bench lint install lock

# The linters, the type checker and every test that needs no lab.
test: lint
	$(BIN)/pytest -m 'not e2e'

# Builds what is missing, starts the lab and brings up the dev stack on it. Needs root.
lab: install
	@$(BIN)/kubewright lab up

# The lab scenarios, which replace any lab that is running. SLOW=1 adds those that CI leaves out.
e2e: install
	$(BIN)/python -c 'from kubewright_lab import supply; supply.build_missing(print)'
	$(BIN)/pytest -v --durations=0 --durations-min=20 -m 'e2e$(if $(SLOW),, and not slow)' $(ARGS)

# The figures of docs/performance.md. Replaces any lab that is running. ARGS=--help lists the options.
bench: install
	$(BIN)/python -m bench $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	command -v shellcheck >/dev/null || $(call apt,shellcheck)
	find scripts lab bench -name '*.sh' -exec shellcheck .ci/run {} +

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[controller,lab]' --group dev
	touch $@

# Debian and Ubuntu keep part of Python's venv module in a package of its own.
$(BIN)/uv:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call apt,python3-venv)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

# Pins the newest versions that pyproject.toml allows.
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.15 --no-header --no-annotate \
		--extra controller --extra lab --group dev --output-file constraints.txt pyproject.toml
