"""Subclasses of ndarray, which come back through `__array_wrap__` as they do from a ufunc."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import container_kind
from ._call import Call, Extent
from ._protocols import as_subclass, base_of, unreadable


def _read(name: str, value: Any) -> NDArray[Any]:
    try:
        return base_of(value)
    except TypeError as error:
        raise unreadable(name, value, error) from error


def _wrapped(data: Any, inputs: list[Any], position: int = 0) -> Any:
    arrays = [each for each in inputs if isinstance(each, np.ndarray)]
    if container_kind(data) or not arrays:
        return data
    like = max(arrays, key=lambda a: (a.__array_priority__, type(a) is not np.ndarray))
    if container_kind(like) != "subclass":
        return data
    return as_subclass(np.asarray(data), like, inputs, position)


def run(call: Call) -> list[Any]:
    given = call.of_kind("subclass")
    arrays = {name: _read(name, value) for name, value in given.items()}
    outs = tuple(
        _read(call.out_name, out) if container_kind(out) == "subclass" else out for out in call.outs
    )
    values = call.on(arrays, outs=outs).run()

    inputs = [call.operands[call.x_name]] if call.along_axis else list(call.operands.values())
    results = []
    for position, (extent, out) in enumerate(zip(call.results, call.outs, strict=True)):
        data = values[position]
        if out is None and extent is Extent.WHOLE:  # a subclass may insist on its shape
            data = _wrapped(data, inputs, position)
        results.append(data if out is None else out)
    for name, data in zip(call.learnt, values[len(results) :], strict=True):
        results.append(_wrapped(data, [call.operands[name]]))
    return results
