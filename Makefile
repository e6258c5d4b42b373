PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo quick test check install requirements

# CORPUS reaches the script through the environment, so that any file name works.
demo: $(INSTALLED)
	$(BIN)/python demo.py $${CORPUS:+"$$CORPUS"}

quick: $(INSTALLED)
	$(PYTEST) -m quick

test: $(INSTALLED)
	$(PYTEST)

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check --no-deps -r requirements.txt -e .
	touch $@

requirements:
	echo "# The versions that CI runs. Renew them with: make requirements" > requirements.new
	uv pip compile -q pyproject.toml --all-extras --group test --group check --group benchmark \
		--universal --python-version 3.11 --no-annotate --no-header >> requirements.new
	mv requirements.new requirements.txt
