#!/usr/bin/env bash
# Cross-builds a wheel for Windows on x86-64, and tests it in Windows' Python under Wine, as
# cibuildwheel would. `make windows` calls it.
#
#   tools/wine.sh [PYTEST_ARGUMENT...]
#
# It needs micromamba, Debian's wine and wine64, and the dependency group `cross` in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
native=$PWD/.venv/bin/python folder=$PWD/build/windows version=3.12 numpy="numpy==2.4.*"
prefix=$folder/python site=$folder/python/Lib/site-packages
builder=$folder/builder/bin/python # a wheel is tagged with the version of the Python that builds it

export WINEPREFIX=$folder/wine WINEARCH=win64 WINEDEBUG=-all
# No offer to fetch .NET or a browser, and no debugger to hold a crashed process. Wine's WMI aborts
# Python's `platform`, and its C runtime gives way to Microsoft's, which comes with Python.
export WINEDLLOVERRIDES="mscoree=;mshtml=;winedbg.exe=;wbemprox=;ucrtbase=n,b"
export ZIG_GLOBAL_CACHE_DIR=$folder/zig ZIG_LOCAL_CACHE_DIR=$folder/zig
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

missing() {
    echo "tools/wine.sh needs $1" >&2
    exit 1
}

# Under Wine, Python does not start if its output is a file.
windows_python() { wine "$prefix/python.exe" "$@" 2>&1 | cat; }

# Prints a list from pyproject.toml, an item a line.
setting() {
    "$native" -c "import tomllib
print(*tomllib.load(open('pyproject.toml', 'rb'))$1, sep='\n')"
}

set_up() {
    local create=(micromamba create -qy --override-channels -c conda-forge "python=$version")
    rm -rf "$prefix" "$folder/builder"
    "${create[@]}" -p "$folder/builder" pip
    setting "['build-system']['requires']" >"$folder/build-needs.txt"
    "$builder" -m pip install -q -r "$folder/build-needs.txt" "$numpy" # as the headers will be

    "${create[@]}" -p "$prefix" --platform win-64
    rm -rf "${prefix:?}/lib" # micromamba puts pip there, and Windows cannot tell it from Lib
    # pip reads markers as this system's, so it misses that pytest needs colorama on Windows.
    "$native" -m pip install -q --target "$site" --platform win_amd64 --python-version "$version" \
        --only-binary :all: --no-compile --no-warn-conflicts --group test "$numpy" colorama pip
    wine winecfg -v win10 # the oldest that this Python supports
    touch "$folder/ready"
}

# From a copy, so that nothing of it ends up in a native build. Its object files are kept.
build_wheel() {
    local source=$folder/source zig cc
    zig=$("$native" -c "import ziglang; print(ziglang.__path__[0])")/zig
    cc="'$zig' cc -target x86_64-windows-gnu -mcpu=baseline"
    rm -rf "$folder/dist" "$source"/{csrc,fastact,build/lib.*}
    mkdir -p "$source"
    cp -rp csrc fastact tools LICENSE README.md pyproject.toml setup.py "$source"
    # Windows' Python and NumPy are built by Microsoft's compiler, whose long double is a double.
    _PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.cp${version/./}-win_amd64.pyd CC=$cc \
        CFLAGS="-Wall -Werror -DNDEBUG -mlong-double-64" \
        CPPFLAGS="-I'$prefix/include' -I'$site/numpy/_core/include'" \
        LDSHARED="$cc -shared -s '$prefix/libs/python${version/./}.lib'" \
        "$builder" -m pip wheel -q --no-deps --no-build-isolation -w "$folder/dist" "$source"
}

# In a folder without the source, which would hide the installed package.
run_tests() {
    local sources
    mapfile -t sources < <(setting "['tool']['cibuildwheel']['test-sources']")
    rm -rf "$folder/test"
    mkdir "$folder/test"
    cp -rp --parents "${sources[@]}" "$folder/test"
    cd "$folder/test"
    windows_python -m pip install -q --no-index --no-deps --force-reinstall ../dist/*.whl
    windows_python -c "import fastact; print(fastact.info()); assert fastact.get_num_threads() > 1"
    windows_python -m pytest -q -n "${WORKERS:-auto}" "$@"
}

command -v wine >/dev/null || missing "Wine: apt install wine wine64"
command -v micromamba >/dev/null || missing "micromamba, from conda-forge's package of that name"
"$native" -c "import ziglang" 2>/dev/null || missing "ziglang: pip install --group cross"

[[ $folder/ready -nt pyproject.toml ]] || set_up
build_wheel
run_tests "$@"
