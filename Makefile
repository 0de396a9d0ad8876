PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest

.PHONY: install demo test test-oldest

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/foreframe demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# The suite on the lowest version that pyproject.toml allows of each dependency. PyTorch alone keeps
# its pin, since its older wheels bring gigabytes of CUDA.
$(OLDEST)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(OLDEST)
	grep -oE '"[^" ]+>=[0-9.]+"' pyproject.toml | grep -v '"torch>' \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > $(OLDEST)/lowest.txt
	grep '^torch==' constraints.txt >> $(OLDEST)/lowest.txt
	$(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/lowest.txt --editable ".[dev]"
	touch $@

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest --numprocesses auto --dist loadgroup
