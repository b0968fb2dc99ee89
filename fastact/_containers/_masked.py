"""Masked arrays. An entry that is masked in any operand takes no part, and its result is masked."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ._call import Call, Extent, Operands

_Mask = NDArray[np.bool_]


def _blanked(array: NDArray[Any], hidden: _Mask, value: float) -> NDArray[Any]:
    return np.where(hidden, np.array(value, array.dtype), array)


def _hidden_entries(call: Call, masks: dict[str, _Mask]) -> _Mask:
    """Which entries of x take no part."""
    hidden = np.zeros(call.shape, bool)
    for name, mask in masks.items():
        extent = call.extent_of(name)
        if extent is Extent.NONE:
            mask = np.expand_dims(mask, call.axes)
        elif extent is Extent.HALF:
            mask = np.concatenate([np.broadcast_to(mask, call.shape_at(extent))] * 2, call.axes[0])
        hidden |= mask
    if call.halves:
        hidden |= np.roll(hidden, call.shape[call.axes[0]] // 2, call.axes[0])
    return hidden


def _without(call: Call, hidden: _Mask, masks: dict[str, _Mask]) -> Operands:
    """Plain operands, in which whatever lies under a mask is harmless."""
    plain = {name: _core.as_array(np.ma.getdata(call.operands[name]), name) for name in masks}
    for name in masks.keys() & call.blanks.keys():
        plain[name] = _blanked(_core.as_floating(plain[name], name), masks[name], call.blanks[name])
    if "labels" in masks:
        plain["labels"] = _blanked(plain["labels"], masks["labels"], 0)
    plain = call.operands | plain

    if "where" in plain:  # no value of x would do, as a negative scale turns -inf into +inf
        plain["where"] = ~hidden if plain["where"] is None else _blanked(plain["where"], hidden, 0)
    elif call.absent is not None or call.learnt:
        x = _core.as_floating(plain[call.x_name], call.x_name)
        if "g" in plain:
            x, g = _core.promoted(x, plain["g"], "g")
            plain["g"] = _blanked(g, hidden, 0)
        plain[call.x_name] = _blanked(x, hidden, call.absent or 0)
    return plain


def _without_a_loss(call: Call, hidden: _Mask, labels: Any) -> _Mask:
    """The rows whose label is masked, or points at a masked logit."""
    labels = np.expand_dims(labels, call.axes)
    classes = np.indices(hidden.shape, sparse=True)[call.axes[0]] if call.axes else 0
    counted = labels != call.options["ignore_index"]
    lost: _Mask = (hidden & (classes == labels) & counted).any(call.axes, keepdims=True)
    return lost | hidden.all(call.axes, keepdims=True)


def _mask_at(call: Call, extent: Extent, hidden: _Mask) -> _Mask:
    if extent is Extent.WHOLE:
        return hidden.copy()
    if extent is Extent.HALF:
        return np.split(hidden, 2, call.axes[0])[0].copy()
    return np.asarray(hidden.all(call.axes, keepdims=extent is Extent.ONE))


def with_fill_value(array: Any, like: Any) -> Any:
    """Gives `array` the fill value of `like`, if somebody chose one."""
    # Reading the public attribute, as `repr` does, stores a default that 16 bits cannot hold.
    # Only that default has a dtype other than its array's.
    fill_value = like._fill_value
    if fill_value is not None and fill_value.dtype == like.dtype:
        array.fill_value = fill_value
    return array


def _is_special(array: Any) -> bool:
    return type(array) is not np.ma.MaskedArray or type(np.ma.getdata(array)) is not np.ndarray


def _wrapped(data: Any, mask: _Mask, like: Any) -> Any:
    result = np.ma.MaskedArray(data, mask)
    if np.ma.isMA(like) and result.ndim and result.shape == like.shape and _is_special(like):
        result = like.__array_wrap__(np.asarray(data))
        result.mask = mask
    elif np.ma.isMA(like) and like.dtype == result.dtype:
        result = with_fill_value(result, like)
    return result if result.ndim else result[()]


def _stored(out: Any, data: NDArray[Any], mask: _Mask) -> Any:
    """As in NumPy's in-place arithmetic, the values under the mask stay as they were."""
    out.mask = mask  # a hard mask only grows
    np.copyto(np.ma.getdata(out), data, where=~np.ma.getmaskarray(out))
    return out


def run(call: Call) -> list[Any]:
    call.check_shapes()
    masks = {name: np.ma.getmaskarray(a) for name, a in call.of_kind("masked").items()}
    for out in call.outs:
        if isinstance(out, np.ma.MaskedArray):
            _core.destination(out, _core.as_array(np.ma.getdata(out), call.out_name), call.out_name)
        elif out is not None and masks:
            raise TypeError(
                f"{next(iter(masks))} is a masked array, so {call.out_name} must be one too"
            )

    hidden = _hidden_entries(call, masks)
    plain = _without(call, hidden, masks)
    outs = tuple(
        np.empty_like(np.ma.getdata(out), subok=False) if np.ma.isMA(out) else out
        for out in call.outs
    )
    values = call.on(plain, outs=outs).run()
    if "labels" in plain:
        hidden |= _without_a_loss(call, hidden, plain["labels"])

    results = []
    for extent, out, data in zip(call.results, call.outs, values, strict=False):
        mask = _mask_at(call, extent, hidden)
        if np.ma.isMA(out):
            results.append(_stored(out, data, mask))
        else:
            results.append(_wrapped(data, mask, call.operands[call.x_name]) if masks else data)
    for name, data in zip(call.learnt, values[len(results) :], strict=True):
        masked = name in masks
        results.append(_wrapped(data, masks[name].copy(), call.operands[name]) if masked else data)
    return results
