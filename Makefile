# Everything runs in .venv, which the first target to need it sets up.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.py pyproject.toml $(wildcard csrc/*.h csrc/*/* fastact/*.pyx fastact/*.px[di])
C_FILES := $(wildcard csrc/*.h csrc/*/*.[ch])

.PHONY: demo test bench lint clean
.PRECIOUS: .venv/group-%

demo: .venv/built .venv/group-demo
	$(BIN)/python examples/digits.py

test: .venv/built .venv/group-test
	$(BIN)/python -m pytest -q -n auto $(ARGS)

bench: .venv/built .venv/group-bench
	$(BIN)/python -m bench $(ARGS)

lint: .venv/built .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/cython-lint fastact/*.pyx fastact/*.px[di]
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

clean:
	rm -rf .venv build dist wheelhouse *.egg-info fastact/*.so fastact/*.so.*

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	touch $@

.venv/built: .venv/created $(SOURCES)
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/group-%: .venv/created pyproject.toml
	$(BIN)/python -m pip install -q --group $*
	touch $@
