#!/usr/bin/env bash
# Runs the tests of memory handling under AddressSanitizer and UndefinedBehaviorSanitizer.
# `make sanitize` calls it. Arguments go to pytest, in place of the usual choice of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$PWD/.venv/bin/python
site=$PWD/build/sanitized
(($#)) || set -- tests/test_{layouts,overlap,bad_input,where,formula_calls,formula_fuzz}.py \
    -k "not an_int_counts"

# Inlined and unrolled, the instrumented kernels would take thirty times as long to compile.
flags="-O0 -Dalways_inline=unused -fsanitize=address,undefined -fno-sanitize-recover=all"
flags+=" -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0"
rm -rf "$site"
mkdir -p build
printf '[build]\nbuild_base = build/sanitized-objects\n' >build/sanitized.cfg
DIST_EXTRA_CONFIG=build/sanitized.cfg CC=gcc CFLAGS=$flags \
    "$python" -m pip install -q --no-deps --target "$site" .

# Python is not instrumented, so the runtime is preloaded, and Python's own leaks are ignored.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export PYTHONMALLOC=malloc PYTHONPATH=$site:$PWD PYTHONSAFEPATH=1
"$python" -c "import fastact, sys; assert fastact.__file__.startswith(sys.argv[1])" "$site"
"$python" -m pytest -o pythonpath= -q -n auto --capture=sys "$@" # a report goes straight to stderr
