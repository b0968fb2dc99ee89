"""NumPy and SciPy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy

from ..harness.library import Candidate
from ..harness.operands import Operands, like, named_by
from ..harness.row import Row
from ..harness.source import NUMPY_NAMES, NUMPY_WORDS, names_in, parts, statements


def configure(threads: int) -> str:
    return f"{np.__version__}/{scipy.__version__}"  # their ufuncs have no threads


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    for code in statements(spelling, NUMPY_WORDS):
        if row.dtype in ("float16", "bfloat16"):
            yield _in_float32(code, row, operands)
        else:
            yield Candidate(code, code, NUMPY_NAMES | named_by(spelling, row, operands))


def _in_float32(code: str, row: Row, operands: Operands) -> Candidate:
    """NumPy converts a 16-bit type in every ufunc; it is quicker to do so once, at each end."""
    out = parts(operands["out"])
    wide_out = tuple(like(part, dtype=np.float32) for part in out)
    wide = {
        name: like(value, dtype=np.float32)
        for name, value in operands.items()
        if name != "out" and isinstance(value, np.ndarray) and value.dtype == out[0].dtype
    }
    names = NUMPY_NAMES | named_by(code, row, operands | wide)
    names |= {f"narrow_{name}": operands[name] for name in (*wide, "out")}
    names["wide"] = wide_out if len(out) > 1 else wide_out[0]
    loads = [f"copyto({name}, narrow_{name})" for name in wide if name in names_in(code)]
    indices = [f"[{index}]" for index in range(len(out))] if len(out) > 1 else [""]
    stores = [f"copyto(narrow_out{index}, out{index})" for index in indices]
    if "new" not in names_in(code):  # or else it writes what it keeps of that itself
        code = "\n".join(["out = wide", code, *stores, "out = narrow_out"])
    code = "\n".join([*loads, code])
    return Candidate(code, code, names)
