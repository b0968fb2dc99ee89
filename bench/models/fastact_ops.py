"""What the models compute, with fastact: the examples' functions, and an LSTM's cell."""

from __future__ import annotations

from types import SimpleNamespace

import fastact as fa
from examples import fused
from examples.fused import Array


@fa.fuse
def _cell(
    i: Array, f: Array, o: Array, u: Array, xi: Array, xf: Array, xo: Array, xu: Array, c: Array
) -> tuple[Array, Array]:
    c = fa.sigmoid(f + xf) * c + fa.sigmoid(i + xi) * fa.tanh(u + xu)
    return fa.sigmoid(o + xo) * fa.tanh(c), c


def lstm_cell(gates: Array, inputs: Array, c: Array, h: Array) -> None:
    """Update c and write h. The state's and the input's products are (batch, 4, units)."""
    _cell(*gates.swapaxes(0, 1), *inputs.swapaxes(0, 1), c, out=(h, c))


FASTACT = SimpleNamespace(**vars(fused), lstm_cell=lstm_cell)
