PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test package-test lint lock

demo: $(READY)
	@$(BIN)/eventwatch demo

test: bytecode
	$(BIN)/pytest -q -n $(WORKERS)

package-test: $(READY)
	$(BIN)/pytest -q -m heavy tests/cli

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) --generate-hashes -o requirements/runtime.txt
	$(LOCK) --extra demo --extra dev --constraint requirements/runtime.txt -o requirements/dev.txt

$(READY): pyproject.toml requirements/dev.txt
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint requirements/dev.txt --editable '.[demo,dev]'
	@touch $@

include $(wildcard */targets.mk) tests/node/targets.mk
