PYTHON ?= python3
VENV := .venv
LOCK := requirements.txt
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo quick test check docs lowest install axe firefox requirements

# CORPUS reaches the script through the environment, so that any file name works.
demo: $(INSTALLED)
	$(BIN)/python demo.py $${CORPUS:+"$$CORPUS"}

quick: $(INSTALLED)
	$(PYTEST) -m quick

# TensorFlow keeps the memory of each model that it has compiled, so the tests run in three rounds
# of fresh processes. In one, each of two would grow to 12 GB.
FIRST_ROUND := $(addprefix tests/trainer/,fit jobs)
SECOND_ROUND := $(addprefix tests/trainer/,design model predict recommend released)

# The rounds share the models that many tests ask, through LAMBERT_TEST_FOLDER.
test: $(INSTALLED)
	export LAMBERT_TEST_FOLDER="$$(mktemp -d)" && trap 'rm -rf "$$LAMBERT_TEST_FOLDER"' EXIT && \
	$(PYTEST) $(FIRST_ROUND) && \
	$(PYTEST) $(SECOND_ROUND) && \
	$(PYTEST) $(addprefix --ignore=,$(FIRST_ROUND) $(SECOND_ROUND))

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site. It fails on a broken link or anchor. Its search needs a server, such as
# `python -m http.server -d build/docs/site`.
docs: $(INSTALLED)
	$(BIN)/python docs/site/pages.py
	PATH="$(abspath $(BIN)):$$PATH" zensical build --strict -f build/docs/zensical.yml
	@echo "Open build/docs/site/index.html"

# The lowest versions that pyproject.toml names. Some have no wheels after Python 3.12.
lowest:
	$(MAKE) quick VENV=.venv/lowest LOCK=.ci/lowest.txt

install: $(INSTALLED)

# The explorer's tests of accessibility need axe-core, whose makers publish it on npm alone.
axe: $(INSTALLED)
	cd $(VENV) && tar -xzOf "$$(npm pack --silent axe-core@4.14.1)" package/axe.min.js > axe.min.js

# Debian's is too old for Playwright to drive.
firefox: $(INSTALLED)
	micromamba create -q -y -p $(abspath $(VENV))/firefox --override-channels -c conda-forge firefox

$(INSTALLED): $(LOCK) pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check --no-deps -r $(LOCK) -e .
	touch $@

# Every extra but `gpu`, whose libraries take gigabytes.
EXTRAS := $(addprefix --extra ,dask explore gensim model2vec plot s3 sklearn spacy tensorboard)
COMPILE := uv pip compile -q pyproject.toml $(EXTRAS) --no-annotate --python-version 3.11 \
	--custom-compile-command "make requirements"

# Both locks keep the versions that they have. UPGRADE=--upgrade renews them.
requirements:
	$(COMPILE) $(UPGRADE) --group test --group check --group docs --group benchmark \
		--universal -o requirements.txt
	$(COMPILE) --resolution lowest-direct --no-deps | \
		$(COMPILE) $(UPGRADE) --group test --constraints - -o .ci/lowest.txt
