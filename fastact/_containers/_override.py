"""Any other type with `__array_ufunc__`, which is unwrapped and wrapped again by that method."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ._call import Call, shape_of
from ._protocols import gaps, kind_of, read, rewrapped, unwrapped


def _writable(name: str, out: Any) -> Any:
    """A view through which `out` gets its values, and its mask if it has one."""
    if kind_of(out) != "override":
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
    arrays = {name: read(unwrapped, value, name) for name, value in given.items()}
    names = [str(result.out) for result in call.signature.results]
    outs = tuple(map(_writable, names, call.outs))
    missing = next((name for name, array in arrays.items() if np.ma.isMA(array)), None)
    for name, out in zip(names, outs, strict=True):
        if missing and out is not None and not np.ma.isMA(out):
            raise TypeError(f"{missing} has missing entries, so {name} must be masked")

    # A ufunc's way back is good only for results that were computed entry by entry.
    likes = list(given.values()) if call.is_entrywise else []

    def gradient_of(data: Any, name: str) -> Any:
        if name not in given:
            return data
        return _wrapped(data, [given[name], *([] if call.is_summed(name) else likes)])

    values = call.on(arrays, outs).run()
    return call.wrap(values, lambda data, _: _wrapped(data, likes), gradient_of, given)
