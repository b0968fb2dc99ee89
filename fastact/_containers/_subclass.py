"""Subclasses of ndarray, which come back through `__array_wrap__` as they do from a ufunc."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._functions.vocabulary import Extent
from ._call import Call
from ._protocols import as_subclass, base_of, kind_of, read


def _wrapped(data: Any, inputs: list[Any], position: int) -> Any:
    arrays = [each for each in inputs if isinstance(each, np.ndarray)]
    if kind_of(data) or not arrays:
        return data
    like = max(arrays, key=lambda a: (a.__array_priority__, type(a) is not np.ndarray))
    if kind_of(like) != "subclass":
        return data
    return as_subclass(np.asarray(data), like, inputs, position)


def run(call: Call) -> list[Any]:
    arrays = {name: read(base_of, a, name) for name, a in call.of_kind("subclass").items()}
    outs = tuple(
        read(base_of, out, result.out) if kind_of(out) == "subclass" else out
        for result, out in zip(call.signature.results, call.outs, strict=True)
    )
    values = call.on(arrays, outs).run()
    inputs = list(call.operands.values()) if call.is_entrywise else [call.operands[call.x_name]]
    return call.wrap(
        [None if data is None else position for position, data in enumerate(values)],
        # A subclass may insist on its shape.
        lambda k, extent: _wrapped(values[k], inputs, k) if extent is Extent.WHOLE else values[k],
        lambda k, name: _wrapped(values[k], [call.operands[name]], 0),
        arrays,
    )
