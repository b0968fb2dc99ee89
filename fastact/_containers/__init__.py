"""Calls on arrays that carry more than numbers, which come back as what they were.

Each function here describes one family of calls as a `Call`. The module for the outermost kind of
container among the operands unwraps it, runs the call on what was inside, and wraps the results.
Nothing here is imported until a container is passed.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from .. import _core
from .._catalog import DESCRIPTIONS
from .._elementwise import UNBOUND
from ._call import Call, Extent, Operands, Outs, shape_of

_Function = Callable[..., Any]


def _one_result(function: _Function, outs: Outs, /, **arguments: Any) -> list[Any]:
    return [function(**arguments, out=outs[0])]


def _two_results(function: _Function, outs: Outs, /, **arguments: Any) -> list[Any]:
    return list(function(**arguments, out=outs))


def _with_params(function: _Function, outs: Outs, /, **arguments: Any) -> list[Any]:
    dx, gradients = function(**arguments, out=outs[0])
    return [dx, *gradients.values()]


def _without_out(function: _Function, outs: Outs, /, **arguments: Any) -> list[Any]:
    return [function(**arguments)]


def _loss_and_gradient(function: _Function, outs: Outs, /, **arguments: Any) -> list[Any]:
    return [function(**arguments, grad_out=outs[1]), outs[1]]


def _read(operands: Operands) -> Operands:
    """Each operand as a container, a Python number or an ndarray."""
    read = {}
    for name, value in operands.items():
        if _core.container_kind(value) or (name == "where" and value is None):
            read[name] = value
        elif name in ("where", "labels"):
            read[name] = _core.as_array(value, name)
        else:
            read[name] = value if isinstance(value, int | float) else _core.as_floating(value, name)
    return read


def _numbered(axis: Any, operands: Operands) -> tuple[Any, tuple[int, ...]]:
    """`axis` with numbers for any names in it, and the shape that it refers to."""
    x = next(iter(operands.values()))
    kind = _core.container_kind(x)
    names = x.dims if kind == "xarray" else ()
    if kind == "pandas":
        names = ("index", "columns")[: x.ndim]

    def number(each: Any) -> Any:
        if not (names and isinstance(each, str)):
            return each
        if each not in names:
            raise ValueError(f"axis {each!r} is not one of {names}")
        return names.index(each)

    return tuple(map(number, axis)) if isinstance(axis, tuple) else number(axis), shape_of(x)


def elementwise(name: str, method: str, operands: Operands, out: Any) -> Any:
    entry, activation = DESCRIPTIONS[name], UNBOUND[name]
    function = activation if method == "__call__" else getattr(activation, method)
    blanks = activation.params
    if entry.ordered:
        blanks = dict(zip(blanks, (-inf, inf), strict=True))
    if method != "backward_with_params":
        return Call(partial(_one_result, function), _read(operands), (out,), blanks=blanks).run()[0]
    learnt = tuple(blanks)
    kernel = partial(_with_params, function)
    dx, *gradients = Call(kernel, _read(operands), (out,), blanks=blanks, learnt=learnt).run()
    return dx, dict(zip(learnt, gradients, strict=True))


def gated(unit: _Function, gate: Any, up: Any, out: Any) -> Any:
    return Call(partial(_one_result, unit), _read({"gate": gate, "up": up}), (out,)).run()[0]


def gated_backward(backward: _Function, g: Any, gate: Any, up: Any, outs: Outs) -> tuple[Any, Any]:
    operands = _read({"gate": gate, "up": up, "g": g})
    call = Call(partial(_two_results, backward), operands, outs, results=(Extent.WHOLE,) * 2)
    d_gate, d_up = call.run()
    return d_gate, d_up


def halving(function: _Function, operands: Operands, axis: Any, out: Any) -> Any:
    """`glu`, or with a `g` its backward."""
    operands = _read(operands)
    axis = _core.halved_axis(*_numbered(axis, operands))
    return Call(
        partial(_one_result, function),
        operands,
        (out,),
        options={"axis": axis},
        axes=(axis,),
        extents={"g": Extent.HALF},
        results=(Extent.WHOLE if "g" in operands else Extent.HALF,),
        halves=True,
    ).run()[0]


def rows(
    function: _Function,
    operands: Operands,
    axis: Any,
    out: Any,
    absent: float = -inf,
    **options: Any,
) -> Any:
    """A function from rows to rows, in which an entry equal to `absent` takes no part."""
    operands = _read(operands)
    axis, shape = _numbered(axis, operands)
    return Call(
        partial(_one_result, function),
        operands,
        (out,),
        options={"axis": axis, **options},
        axes=_core.row_axes(axis, len(shape)),
        absent=absent,
    ).run()[0]


def reduction(function: _Function, x: Any, where: Any, axis: Any, keepdims: bool) -> Any:
    operands = _read({"x": x, "where": where})
    axis, shape = _numbered(axis, operands)
    return Call(
        partial(_without_out, function),
        operands,
        (None,),
        options={"axis": axis, "keepdims": keepdims},
        axes=_core.row_axes(axis, len(shape)),
        results=(Extent.ONE if keepdims else Extent.NONE,),
    ).run()[0]


def loss(
    function: _Function, logits: Any, labels: Any, axis: Any, out: Any, options: dict[str, Any]
) -> Any:
    operands = _read({"logits": logits, "labels": labels})
    axis, shape = _numbered(axis, operands)
    count = 1 if out is None else 2
    return Call(
        partial(_without_out if out is None else _loss_and_gradient, function),
        operands,
        (None, out)[:count],
        options={"axis": axis, **options},
        axes=_core.row_axis(axis, len(shape)),
        extents={"labels": Extent.NONE},
        results=(Extent.NONE, Extent.WHOLE)[:count],
        absent=-inf,
        out_name="grad_out",
    ).run()[0]
