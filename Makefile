# Everything runs in .venv, which the first target to need it sets up. ARGS go to the program run.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
C_FILES := $(shell find csrc tools -name '*.[ch]')
CYTHON_FILES := $(wildcard fastact/_binding/*.pyx fastact/_binding/*.pxd)
SOURCES := setup.py pyproject.toml $(filter csrc/%,$(C_FILES)) $(CYTHON_FILES)

# conda-forge's compiler links against glibc 2.28, whatever this machine has.
MANYLINUX_CC := $(CURDIR)/build/manylinux/bin/$(shell uname -m)-conda-linux-gnu-gcc
WHEEL_CC ?= $(MANYLINUX_CC)
WHEEL_TAG ?= manylinux_2_28_$(shell uname -m)

.PHONY: demo embeddings generate test bench peers sweep lint sanitize emulated wheel installs clean
.PRECIOUS: .venv/group-%
.NOTPARALLEL:

demo: .venv/built .venv/group-demo
	$(BIN)/python examples/digits.py $(ARGS)

embeddings generate: .venv/built .venv/group-models
	$(BIN)/python examples/$@.py $(ARGS)

test: .venv/built .venv/group-test
	$(BIN)/python -m pytest -q -n auto $(ARGS)

bench: .venv/built .venv/group-bench
	$(BIN)/python -m bench $(ARGS)

# Installs torch, JAX, Keras and ONNX Runtime, for the tests and the benchmark to compare with.
peers: .venv/group-peers

sweep: .venv/built .venv/group-sweep
	$(BIN)/python -m tools.sweep $(ARGS)

lint: .venv/built .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(CYTHON_FILES)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest fastact

sanitize: .venv/built .venv/group-test
	tools/sanitize.sh $(ARGS)

emulated: .venv/built .venv/group-test
	tools/emulate.sh $(ARGS)

# The wheel is built from the sdist, which shows that the sdist is complete.
wheel: .venv/group-wheel $(filter $(MANYLINUX_CC),$(WHEEL_CC))
	rm -rf dist
	CC="$(WHEEL_CC)" LDSHARED="$(WHEEL_CC) -shared -s" $(BIN)/python -m build
	$(BIN)/auditwheel repair --plat $(WHEEL_TAG) --only-plat -w dist dist/*.whl
	rm dist/*-linux_*.whl
	tools/check_wheel.sh dist/*.whl

installs: wheel
	tools/check_install.sh dist/*.whl 'numpy==1.26.*' $(ARGS)
	tools/check_install.sh dist/*.whl numpy $(ARGS)
	tools/check_install.sh dist/*.tar.gz numpy $(ARGS)
	tools/check_install.sh git+file://$(CURDIR) numpy $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info fastact/*.so fastact/*.so.*

# As it comes, this compiler writes its own folder into the search path of all that it links.
$(MANYLINUX_CC):
	micromamba create -qy -p $(CURDIR)/build/manylinux -c conda-forge \
		gcc_impl_linux-$(subst x86_,,$(shell uname -m))=14 \
		sysroot_linux-$(subst x86_,,$(shell uname -m))=2.28
	sed -i 's/-rpath [^ }]*//' build/manylinux/lib/gcc/*/*/specs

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
