PYTHON ?= python3
OLD_PYTHON ?= python3.11
NEW_PYTHON ?= python3.13
BIN := .venv/bin
PYTEST := pytest -q -n 2 --dist loadgroup
OLDEST := .venv/oldest
NEWEST := .venv/newest
OLD_RUNTIME := .venv/old-onnxruntime

.PHONY: demo test test-all test-oldest test-newest test-old-onnxruntime lint docs

demo: .venv/.demo
	$(BIN)/sparring train pacman --out runs/pacman
	$(BIN)/sparring eval runs/pacman --episodes 500
	$(BIN)/sparring watch runs/pacman --out pacman.gif

test: lint
	$(BIN)/$(PYTEST) -m "not long"

test-all: test
	$(BIN)/$(PYTEST) -m long

# The oldest Python, with the lowest version of each library that pyproject.toml allows.
test-oldest:
	$(OLD_PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install -q uv
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) --resolution lowest-direct -e ".[all]"
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) -e ".[dev]"
	$(OLDEST)/bin/$(PYTEST)

# A new Python, with the highest version of each.
test-newest:
	$(NEW_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install -q --upgrade --upgrade-strategy eager -e ".[dev]"
	$(NEWEST)/bin/$(PYTEST)

# Godot's ONNX Runtime. It needs NumPy 1, and has wheels up to Python 3.11.
test-old-onnxruntime: .venv/.dev $(OLD_RUNTIME)/.ready
	SPARRING_OLD_ONNXRUNTIME="$(CURDIR)/$(OLD_RUNTIME)/bin/python" \
		$(BIN)/pytest -q tests/export/test_export.py tests/export/test_to_onnx.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python docs/generate_settings.py
	$(BIN)/python docs/generate_api.py
	$(BIN)/python -m docs.generate_results

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.demo

$(OLD_RUNTIME)/.ready: | $(BIN)/python
	$(OLD_PYTHON) -m venv $(OLD_RUNTIME)
	$(OLD_RUNTIME)/bin/python -m pip install -q onnxruntime==1.15.1 "numpy<2"
	touch $@
