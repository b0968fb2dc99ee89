#!/usr/bin/env bash
# Builds with the CC and CFLAGS that it is given, in build/NAME, and runs the tests on that build.
#
#   tools/test_build.sh NAME [PYTEST_ARGUMENT...]
#
# PRELOAD names libraries to load into the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
name=$1 python=$PWD/.venv/bin/python
site=$PWD/build/$name
shift

rm -rf "$site"
mkdir -p build
printf '[build]\nbuild_base = build/%s-objects\n' "$name" >"$site.cfg"
DIST_EXTRA_CONFIG=$site.cfg LDSHARED="$CC -shared" \
    "$python" -m pip install -q --no-deps --target "$site" .

# The checkout comes last on the path, so that its fastact does not hide this one.
export LD_PRELOAD=${PRELOAD:-} PYTHONPATH=$site:$PWD PYTHONSAFEPATH=1
"$python" -c "import fastact, sys; assert fastact.__file__.startswith(sys.argv[1])" "$site"
"$python" -m pytest -o pythonpath=tests/support -q -n auto "$@"
