#!/usr/bin/env bash
# Checks the size, contents and metadata of a Linux wheel and its sdist. `make wheel` calls it.
#
#   tools/check_wheel.sh WHEEL [SDIST]
set -euo pipefail
wheel=$1 sdist=${2:-}
files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
python3 -m zipfile --extract "$wheel" "$files"

fail() {
    echo "$wheel: $1" >&2
    exit 1
}

size=$(wc -c <"$wheel")
((size < 8000000)) || fail "$size bytes is over 8 MB"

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
imports() { nm --dynamic --undefined-only --format=just-symbols "$1" | cut -d@ -f1; }
imports "$binding"/libfastact-region.so.1 | grep -x fastact_GOMP_parallel >/dev/null ||
    fail "it has no parallel region, or one that could bind to torch's libgomp"
! imports "$binding"/libgomp-fastact.so.1 | grep -Ex 'pthread_create|_*environ|(secure_)?getenv' ||
    fail "its libgomp could end the process, or read the environment"
grep -rq "GCC RUNTIME LIBRARY EXCEPTION" "$files"/*.dist-info || fail "it lacks libgomp's licence"

metadata=$(echo "$files"/*.dist-info/METADATA)
licence="BSD-3-Clause AND GPL-3.0-or-later WITH GCC-exception-3.1"
grep -qx "License-Expression: $licence" "$metadata" || fail "its licence should be $licence"
grep -qx "License-File: licenses/libgomp.txt" "$metadata" || fail "libgomp's licence is not listed"
needs=$(sed -n '/extra ==/d; s/^Requires-Dist: \([[:alnum:]_.-]*\).*/\1/p' "$metadata")
[[ $needs == numpy ]] || fail "it should require only numpy, not $needs"
! grep -i "not on PyPI" "$metadata" || fail "its index page says that it is not on PyPI"
! grep -P '(\]\(|src="|href=")(?![a-z]+:)' "$metadata" || fail "its index page has relative links"

if [[ $sdist ]]; then
    source=$files/PKG-INFO
    tar -xOf "$sdist" "$(basename "$sdist" .tar.gz)/PKG-INFO" >"$source"
    for line in "License-Expression: BSD-3-Clause" "Dynamic: license-"{expression,file}; do
        grep -qx "$line" "$source" || fail "its sdist's metadata lacks '$line'"
    done
    page() { sed -n '/^Project-URL:/p; /^$/,$p' "$1"; }
    diff <(page "$source") <(page "$metadata") || fail "its index page differs from its sdist's"
fi

echo "$wheel: $size bytes, and in order"
