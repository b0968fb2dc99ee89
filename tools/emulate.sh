#!/usr/bin/env bash
# Checks, on an x86-64 Linux machine with AVX2, the CPUs that it is not. `make emulated` calls it.
#
#   arm       NEON gives AVX2's bits, and passes the tests
#   nehalem   the baseline passes the tests on a CPU without AVX
#
#   tools/emulate.sh [arm|nehalem [PYTEST_ARGUMENT...]]
#
# It needs micromamba, and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."
native=$PWD/.venv/bin/python
# The checkout comes last on every path, so that its fastact does not hide the one built for Arm.
export PYTHONSAFEPATH=1 PYTHONPATH=$PWD
unset PYTHONDONTWRITEBYTECODE # compiling each import again is slow under qemu

# Writes a program that runs Python under qemu, and that the tests' subprocesses go through too.
emulated_python() {
    local program=$1 python=$2 qemu=$3
    printf '#!/bin/sh\nexec %s -0 "%s" "%s" "$@"\n' "$qemu" "$program" "$python" >"$program"
    chmod +x "$program"
}

run_tests() {
    local python=$1 left_out=$2
    shift 2
    (($#)) || set -- tests/runtime/test_instruction_sets.py tests/rows/test_{special_rows,softmax}.py \
        tests/activations/test_{special_values,gated,half_types}.py \
        -k "not (long_rows or every_time or $left_out)"
    "$python" -m pytest -o pythonpath=tests/support -q -n "${WORKERS:-auto}" "$@"
}

arm() {
    local prefix=$PWD/build/arm-python site=$PWD/build/arm-fastact
    local python=$prefix/bin/emulated-python version
    version=$("$native" -c "import sysconfig; print(sysconfig.get_python_version())")
    if [[ ! -x $python ]]; then
        micromamba create -qy -p "$prefix" -c conda-forge --platform linux-aarch64 \
            "python=$version" libstdcxx
        "$native" -m pip install -q --target "$prefix/lib/python$version/site-packages" \
            --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
            --only-binary :all: --upgrade --no-warn-conflicts --group test numpy
        emulated_python "$python" "$prefix/bin/python" "qemu-aarch64 -L /usr/aarch64-linux-gnu"
    fi

    # The build has a folder of its own, so that nothing of it ends up in a native one.
    rm -rf "$site"
    printf '[build]\nbuild_base = build/arm-objects\n' >build/arm.cfg
    DIST_EXTRA_CONFIG=build/arm.cfg \
        CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
        CFLAGS="-Wall -Werror -I$prefix/include/python$version" \
        SETUPTOOLS_EXT_SUFFIX=".cpython-${version/./}-aarch64-linux-gnu.so" \
        env -u PYTHONPATH "$native" -m pip install -q --no-deps --target "$site" .

    FASTACT_ISA=avx2 "$native" -m tools.compare_bits record build/avx2.pickle
    for isa in neon baseline; do
        FASTACT_ISA=$isa PYTHONPATH=$site:$PWD \
            "$python" -m tools.compare_bits check build/avx2.pickle
    done
    PYTHONPATH=$site:$PWD run_tests "$python" "reference or baseline or bits_agree" "$@"
}

nehalem() {
    local python=$PWD/.venv/bin/nehalem-python
    emulated_python "$python" "$native" "qemu-x86_64 -cpu Nehalem"
    "$python" -c "import fastact; assert fastact.info()['supported_isas'] == ('baseline',)"
    run_tests "$python" reference "$@"
}

case ${1:-both} in
arm | nehalem) "$@" ;;
both) arm; nehalem ;;
*) echo "unknown target $1; choose arm or nehalem" >&2 && exit 2 ;;
esac
