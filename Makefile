# Everything runs in .venv, which the first target to need it sets up. ARGS go to the program run.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
C_FILES := $(shell find bench csrc validation -name '*.[ch]')
CYTHON_FILES := $(wildcard fastact/_binding/*.pyx fastact/_binding/*.pxd)
DECLARATIONS := $(wildcard fastact/_functions/*.py)
SOURCES := setup.py $(filter csrc/%,$(C_FILES)) $(CYTHON_FILES) $(DECLARATIONS)
BUILD_NEEDS := import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")

# conda-forge's compiler links against glibc 2.28, whatever this machine has.
MANYLINUX_CC := $(CURDIR)/build/manylinux/bin/$(shell uname -m)-conda-linux-gnu-gcc
WHEEL_CC ?= $(MANYLINUX_CC)
WHEEL_TAG ?= manylinux_2_28_$(shell uname -m)

COMPILED_TARGETS ?= x86_64-linux-musl aarch64-linux-musl x86_64-macos.11.0 aarch64-macos.11.0

.PHONY: demo embeddings generate gpt models build generated test bench peers sweep lint
.PHONY: mixture hmc sanitize manylinux clang emulated windows compiled wheel installs clean
.PRECIOUS: .venv/group-%
.NOTPARALLEL:

demo: .venv/built .venv/group-demo
	$(BIN)/python -m examples.digits $(ARGS)

embeddings generate: .venv/built .venv/group-models
	$(BIN)/python -m examples.$@ $(ARGS)

models: .venv/built .venv/group-models
	$(BIN)/python -m bench.models $(ARGS)

gpt: .venv/built
	$(BIN)/python -m examples.gpt $(ARGS)

mixture hmc: .venv/built .venv/group-demo
	$(BIN)/python -m examples.$@ $(ARGS)

build: .venv/built

# The files that follow from the declarations.
generated: .venv/built .venv/group-lint
	$(BIN)/python -m tools.write_stubs
	$(BIN)/python -m tools.write_guesses
	$(BIN)/python -m tools.write_words
	$(BIN)/python -m tools.gallery

test: .venv/built .venv/group-test
	$(BIN)/python -m pytest -q -n auto $(ARGS)

bench: .venv/built .venv/group-bench
	$(BIN)/python -m bench $(ARGS)

# Installs the libraries that the tests and the benchmark compare with. SVML is for x86-64.
peers: .venv/group-peers $(if $(filter x86_64,$(shell uname -m)),.venv/svml)

.venv/svml: | .venv/created
	$(BIN)/python -m pip install -q --ignore-installed --prefix $@ --group svml

sweep: .venv/built .venv/group-sweep
	$(BIN)/python -m validation.sweep $(ARGS)

lint: .venv/built .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(CYTHON_FILES)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest fastact --allowlist tools/stubtest.txt

sanitize: .venv/built .venv/group-test
	tools/sanitize.sh $(ARGS)

# The platforms. Each stops, and names the package, if the system lacks a program that it needs.
needs = @command -v $(1) >/dev/null || { echo "$@ needs $(1): install $(2)" >&2; exit 1; }

manylinux: wheel
	$(BIN)/python -m tools.test_wheel dist/*.whl

clang: .venv/group-test
	$(call needs,clang,clang)
	CC=clang CFLAGS="-Wall -Werror" tools/test_build.sh clang $(ARGS)

emulated: .venv/built .venv/group-test
	$(call needs,qemu-aarch64,qemu-user)
	$(call needs,aarch64-linux-gnu-gcc,gcc-aarch64-linux-gnu and libc6-dev-arm64-cross)
	tools/emulate.sh $(ARGS)

windows: .venv/group-cross
	tools/wine.sh $(ARGS)

compiled: .venv/installed .venv/group-cross
	for target in $(COMPILED_TARGETS); do \
		ZIG_GLOBAL_CACHE_DIR=build/zig CFLAGS=-Werror CC="python -m ziglang cc -target $$target" \
			$(BIN)/python setup.py -q compile_core || exit 1; \
	done

# The wheel is built from the sdist, which shows that the sdist is complete.
wheel: .venv/group-wheel $(filter $(MANYLINUX_CC),$(WHEEL_CC))
	rm -rf dist
	CC="$(WHEEL_CC)" LDSHARED="$(WHEEL_CC) -shared -s" $(BIN)/python -m build
	$(BIN)/auditwheel repair --plat $(WHEEL_TAG) --only-plat -w dist dist/*.whl
	rm dist/*-linux_*.whl
	tools/check_wheel.sh dist/*.whl dist/*.tar.gz
	$(BIN)/twine check --strict dist/*

installs: wheel
	tools/check_install.sh dist/*.whl 'numpy==1.26.*' $(ARGS)
	tools/check_install.sh dist/*.whl numpy $(ARGS)
	tools/check_install.sh dist/*.tar.gz numpy $(ARGS)
	tools/check_install.sh git+file://$(CURDIR) numpy $(ARGS)

clean:
	rm -rf .venv build dist *.egg-info fastact/_binding/*.so fastact/_binding/*.so.*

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

.venv/installed: .venv/created pyproject.toml
	$(BIN)/python -c '$(BUILD_NEEDS)' >.venv/build-needs.txt
	$(BIN)/python -m pip install -q -r .venv/build-needs.txt
	$(BIN)/python -m pip install -q --no-build-isolation -e .
	touch $@

# In place, and only what has changed. The C tables follow from the declarations.
.venv/built: .venv/installed $(SOURCES)
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@

.venv/group-%: .venv/created pyproject.toml
	$(BIN)/python -m pip install -q --group $*
	touch $@
