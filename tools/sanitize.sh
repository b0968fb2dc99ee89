#!/usr/bin/env bash
# Runs the tests of memory handling under AddressSanitizer and UndefinedBehaviorSanitizer.
# `make sanitize` calls it. Arguments go to pytest, in place of the usual choice of tests.
set -euo pipefail
cd "$(dirname "$0")/.."
(($#)) || set -- tests/binding/test_{layouts,overlap,bad_input,where}.py \
    tests/formulas/test_formula_{calls,fuzz,outside}.py tests/runtime/test_memory.py \
    -k "not an_int_counts and not an_allocation_fails and not shows_what"

# Inlined and unrolled, the instrumented kernels would take thirty times as long to compile.
flags="-O0 -Dalways_inline=unused -fsanitize=address,undefined -fno-sanitize-recover=all"
flags+=" -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0"

# Python is not instrumented, so the runtime is preloaded, and Python's own leaks are ignored.
PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export PRELOAD ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc
# A report goes straight to stderr.
CC=gcc CFLAGS=$flags tools/test_build.sh sanitized --capture=sys "$@"
