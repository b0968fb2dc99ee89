#!/usr/bin/env bash
# Installs fastact in a new environment outside the checkout, and runs the README's first example,
# every page of the manual and the tests there. A wheel gets no compiler on its path.
#
#   tools/check_install.sh WHEEL|SDIST|URL NUMPY_REQUIREMENT [PYTEST_ARGUMENT...]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
source=$1 numpy=$2
shift 2
[[ -e $source ]] && source=$(realpath "$source")

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' \
    "$checkout/README.md" >"$folder/example.py"
if ! grep -q fastact "$folder/example.py"; then
    echo "README.md's first python block is missing, or does not use fastact" >&2
    exit 1
fi

"${PYTHON:-python3}" -m venv "$folder/env"
cd "$folder"
cp -r "$checkout"/{README.md,docs,tests,validation,pyproject.toml} .
ln -s "$(command -v env)" env/bin # the one other program that the tests run
path=$folder/env/bin
[[ $source == *.whl ]] || path+=:$PATH
python() { env -u PYTHONPATH PATH="$path" python "$@"; }

python -m pip install -q "$source" "$numpy"
python -W error example.py
python -W error - <<'PYTHON'
import numpy as np
import fastact as fa

x = np.linspace(-6, 6, 2**20, dtype=np.float32)
np.testing.assert_allclose(fa.silu(x), x / (1 + np.exp(-x.astype(float))), rtol=1e-6)
print(fa.__file__, "with NumPy", np.__version__, fa.info())
assert fa.info()["runtime"], "this build has no threads"
PYTHON

python -m pip install -q "pip>=25.1"
python -m pip install -q --group test "$numpy"
python -m pytest -q -rs tests/manual/test_docs.py::test_{code_blocks,docstring_examples}_run
python -m pytest -q -n "${WORKERS:-auto}" "$@"
