"""Any other type with `__array_ufunc__`, which is unwrapped and wrapped again by that method."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import container_kind
from ._call import Call, shape_of
from ._protocols import gaps, rewrapped, unreadable, unwrapped


def _read(name: str, value: Any) -> NDArray[Any]:
    try:
        return unwrapped(value)
    except TypeError as error:
        raise unreadable(name, value, error) from error


def _writable(name: str, out: Any) -> Any:
    """A view through which `out` gets its values, and its mask if it has one."""
    if container_kind(out) != "override":
        return out
    try:
        held = unwrapped(out)
    except TypeError as error:
        raise TypeError(
            f"{name} is a {type(out).__name__}, whose unit or other meaning would not fit the "
            "result; pass a plain ndarray"
        ) from error
    mask = np.ma.getmask(out)
    if mask is not np.ma.nomask:
        return np.ma.MaskedArray(np.asarray(out), mask)
    if np.ma.isMA(held):
        raise TypeError(f"{name} has missing entries that fastact cannot fill; pass an ndarray")
    return np.asarray(out)


def _wrapped(data: Any, operands: list[Any]) -> Any:
    """As the first operand of its shape that can hold it, masked entries and all; or as it is."""
    if not isinstance(data, np.ndarray | np.generic):
        return data
    values, mask = np.asarray(data), np.ma.getmask(data)
    for like in operands:
        if shape_of(like) == values.shape:
            alike = [like, *(a for a in operands if a is not like and type(a) is type(like))]
            with suppress(TypeError, ValueError, NotImplementedError):  # as for a dtype it lacks
                result = rewrapped(values, alike)
                if not mask.any() or gaps(result)[mask].all():
                    return result
    return data


def run(call: Call) -> list[Any]:
    given = call.of_kind("override")
    arrays = {name: _read(name, value) for name, value in given.items()}
    outs = tuple(_writable(call.out_name, out) for out in call.outs)
    for name, array in arrays.items():
        if np.ma.isMA(array) and any(out is not None and not np.ma.isMA(out) for out in outs):
            raise TypeError(f"{name} has missing entries, so {call.out_name} must be masked")
    values = call.on(arrays, outs=outs).run()

    # A ufunc's way back is good only for results that were computed entry by entry.
    likes = [] if call.along_axis else list(given.values())
    results = [
        _wrapped(data, likes) if out is None else out
        for out, data in zip(call.outs, values, strict=False)
    ]
    for name, data in zip(call.learnt, values[len(results) :], strict=True):
        results.append(_wrapped(data, [given[name]]) if name in given else data)
    return results
