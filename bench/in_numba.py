"""What a short call costs inside @njit, in nanoseconds: python -m bench.in_numba"""

from __future__ import annotations

from timeit import repeat
from typing import Any

import numba
import numpy as np

import fastact as fa

CALLS = 20_000


def nanoseconds(function: Any, x: Any, with_out: bool) -> float:
    @numba.njit
    def loop(x: Any, out: Any) -> None:
        for _ in range(CALLS):
            function(x, out=out)

    out = np.empty_like(x) if with_out else None
    loop(x, out)
    return min(repeat(lambda: loop(x, out), number=1, repeat=30)) / CALLS * 1e9


def main() -> None:
    print(f"{'':36}float32  float64")
    x = np.linspace(-3, 3, 16)
    for label, function, data, with_out in [
        ("gelu, a scalar", fa.gelu, x[3], False),
        ("gelu, 16 elements", fa.gelu, x, False),
        ("gelu, 16 elements, out=", fa.gelu, x, True),
        ("elu.grad, 16 elements, out=", fa.elu.grad, x, True),
        ("softmax, 16 elements, out=", fa.softmax, x, True),
        ("logsumexp, 16 elements", fa.logsumexp, x, False),
    ]:
        single, double = (nanoseconds(function, data.astype(t), with_out) for t in ("f4", "f8"))
        print(f"{label:34}{single:9.0f}{double:9.0f}")


if __name__ == "__main__":
    main()
