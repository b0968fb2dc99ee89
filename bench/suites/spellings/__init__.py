"""Every way that we know to write each built-in function in each peer.

That is its own function, with and without a preallocated result, and the usual formula in its
primitives. The fastest counts, even if it gives up the tails' digits, as `log(1 + exp(x))` does.
A peer's own function comes first, which is the one whose accuracy the sweep measures.
"""

from __future__ import annotations

from types import ModuleType

from ...harness.source import differentiated
from . import in_compilers, in_numba, in_numpy, in_onednn, in_onnx, in_torch, in_xnnpack

SPARES = in_numpy.SPARES | in_onnx.SPARES


def _eager(table: ModuleType, name: str, backward: bool, gated: bool) -> list[str]:
    values, slopes = table.FORWARD.get(name, []), table.BACKWARD.get(name, [])
    if not gated:
        return slopes if backward else values
    if not backward:
        return [f"{value}; out *= up" for value in values]
    return [
        f"d_gate, out = out; {value}; out *= g; d_up, out = out, d_gate; {slope}; out *= up; "
        "out = out, d_up"
        for value in values
        for slope in slopes
    ]


def _compiled(own: dict[str, list[str]], name: str, backward: bool, gated: bool) -> list[str]:
    values = own.get(name, []) + in_compilers.FORWARD.get(name, [])
    if gated:
        steps = (value.rpartition("; ") for value in values)
        values = [f"{first}{gap}({last}) * up" for first, gap, last in steps]
    if not backward:
        return values
    automatic = [differentiated(value, ["x", "up"] if gated else ["x"], "g") for value in values]
    return automatic if gated else automatic + in_compilers.BACKWARD.get(name, [])


def _graphs(name: str, backward: bool, gated: bool, axis: int) -> list[str]:
    if backward:
        return [] if gated else in_onnx.BACKWARD.get(name, [])
    graphs = [graph.format(axis=axis) for graph in in_onnx.FORWARD.get(name, [])]
    if gated:
        return [f"{graph.replace('out =', 'gate =')}; out = Mul(gate, up)" for graph in graphs]
    return graphs


def eager(name: str, backward: bool, gated: bool) -> dict[str, list[str]]:
    tables = {"numpy": in_numpy, "torch": in_torch}
    return {peer: _eager(table, name, backward, gated) for peer, table in tables.items()}


def of_peers(name: str, backward: bool, gated: bool, axis: int) -> dict[str, list[str]]:
    """For a gated unit, the name is that of its gate's activation."""
    found = eager(name, backward, gated) | {
        "jax": _compiled(in_compilers.JAX, name, backward, gated),
        "torch.compile": _compiled(in_compilers.TORCH, name, backward, gated),
        "onnxruntime": _graphs(name, backward, gated, axis),
    }
    if not gated:
        found["onednn"] = _eager(in_onednn, name, backward, gated)
    if not gated and axis == -1:
        found["xnnpack"] = [] if backward else in_xnnpack.FORWARD.get(name, [])
        found["numba"] = in_numba.LOOPS.get(f"{name}.backward" if backward else name, [])
    return found
