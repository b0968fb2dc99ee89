#!/usr/bin/env bash
# Checks the size and contents of a Linux wheel. `make wheel` calls it.
set -euo pipefail
wheel=$1
files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
python3 -m zipfile --extract "$wheel" "$files"

fail() {
    echo "$wheel: $1" >&2
    exit 1
}

size=$(wc -c <"$wheel")
((size < 5000000)) || fail "$size bytes is over 5 MB"

exports=$(nm --dynamic --defined-only --format=just-symbols "$files"/fastact/_core.*.so)
[[ $exports == PyInit__core ]] || fail "it should export only PyInit__core, but exports $exports"

dynamic=$(readelf --dynamic "$files"/fastact/_core.*.so)
[[ $dynamic != *libgomp* ]] || fail "the module links to libgomp, so it could bind to torch's"
[[ $dynamic != *PATH* ]] || fail "the module searches a folder of the machine that built it"

[[ $(readelf --dynamic "$files"/fastact/libgomp-fastact.so.1) == *"[libgomp-fastact.so.1]"* ]] ||
    fail "it lacks libgomp under a soname of its own"
grep -rq "GCC RUNTIME LIBRARY EXCEPTION" "$files"/*.dist-info || fail "it lacks libgomp's licence"

echo "$wheel: $size bytes, and in order"
