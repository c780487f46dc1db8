PYTHON ?= python3
BIN := .venv/bin

# Read from the environment by the script and never expanded by make, so that it stays text.
override MSG := $(value MSG)
export MSG

.PHONY: run test test-model lint wheel deb system-packages clean

run: .venv/.run | system-packages
	@$(BIN)/python scripts/run.py

test: .venv/.dev | system-packages
	$(BIN)/pytest -q -n 3 --dist worksteal

test-model: .venv/.run | system-packages
	@$(BIN)/python scripts/test_model.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/check_imports.py

wheel: .venv/.run
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

deb:
	@scripts/build-debs

system-packages:
	@scripts/apt-install bubblewrap ca-certificates git python3 python3-venv

$(BIN)/python: | system-packages
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.run

clean:
	rm -rf .venv build dist
