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

binding=$files/fastact/_binding
[[ $(echo "$binding"/core.*.so) != *\** ]] || fail "it lacks the module that holds the C core"
for module in "$binding"/*.so; do
    name=$(basename "$module")
    name=${name%%.*}
    exports=$(nm --dynamic --defined-only --format=just-symbols "$module")
    [[ $exports == "PyInit_$name" ]] || fail "$name should export only PyInit_$name, not $exports"

    dynamic=$(readelf --dynamic "$module")
    [[ $dynamic != *libgomp* ]] || fail "$name links to libgomp, so it could bind to torch's"
    [[ $dynamic != *PATH* ]] || fail "$name searches a folder of the machine that built it"
done

[[ $(readelf --dynamic "$binding"/libgomp-fastact.so.1) == *"[libgomp-fastact.so.1]"* ]] ||
    fail "it lacks libgomp under a soname of its own"
grep -rq "GCC RUNTIME LIBRARY EXCEPTION" "$files"/*.dist-info || fail "it lacks libgomp's licence"

echo "$wheel: $size bytes, and in order"
