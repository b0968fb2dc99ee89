"""Masked arrays. An entry that is masked in any operand takes no part, and its result is masked."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._binding.arrays import as_numbers, can_receive
from .._functions.vocabulary import DATA_ROLES, NUMBER, Extent, Role
from ._call import KEPT, TOTAL, Call, Operands, Span
from ._protocols import read, with_fill_value
from ._reading import bare

_Mask = NDArray[np.bool_]


def _blanked(array: Any, hidden: Any, value: float, name: str) -> NDArray[Any]:
    array = np.asarray(array)
    if value not in (0, 1) and as_numbers(array, name).dtype.kind in "biu":
        array = array.astype(np.float64)
    return np.where(hidden, np.array(value, array.dtype), array)


def harmless(call: Call, name: str, array: Any, hidden: Any) -> NDArray[Any]:
    """The operand with a value where it is hidden that passes every check."""
    argument = call.declared[name]
    domain = argument.domain or NUMBER
    value = min(max(argument.role in (Role.DATA, Role.PARAMETER), domain.lowest), domain.highest)
    if argument.at_most:
        value = domain.lowest
    elif any(other.at_most == name for other in call.declared.values()):
        value = domain.highest
    return _blanked(array, hidden, value, name)


def _hidden_entries(call: Call, masks: dict[str, _Mask]) -> _Mask:
    """Which entries of x take no part."""
    hidden = np.zeros(call.shape, bool)
    for name, mask in masks.items():
        extent = call.extent_of(name)
        if extent is Extent.ROW:
            mask = np.broadcast_to(mask, call.shape_at(extent)).reshape(call.shape_at(KEPT))
        elif extent is Extent.ENTRY:
            mask = np.expand_dims(mask, call.axes_at(Extent.ROW))
        elif extent is Extent.HALF:
            mask = np.concatenate([np.broadcast_to(mask, call.shape_at(extent))] * 2, call.axes[0])
        hidden |= mask
    if call.signature.halves:
        hidden |= np.roll(hidden, call.shape[call.axes[0]] // 2, call.axes[0])
    return hidden


def _without(call: Call, hidden: _Mask, masks: dict[str, _Mask]) -> Operands:
    """Plain operands, in which whatever lies under a mask is harmless."""
    plain, mask_name = dict(call.operands), call.mask_name
    for name, mask in masks.items():
        plain[name] = read(bare, np.ma.getdata(plain[name]), name)
        if call.declared[name].role not in DATA_ROLES or call.has_gradients or call.arrangement:
            plain[name] = harmless(call, name, plain[name], mask)
    if mask_name:  # better than a value of x, as a negative scale turns -inf into +inf
        given = plain.get(mask_name, True)
        return plain | {mask_name: _blanked(given, hidden, 0, mask_name)}

    if (absent := call.declared[call.x_name].absent) is not None:
        plain[call.x_name] = _blanked(plain[call.x_name], hidden, absent, call.x_name)
    for name in call.named(Role.GRADIENT if call.has_gradients else Role.TARGET):
        if isinstance(plain.get(name), np.ndarray) and call.extent_of(name) is Extent.WHOLE:
            plain[name] = _blanked(plain[name], hidden, 0, name)
    return plain


def _mend_gradients(call: Call, hidden: _Mask, values: list[Any]) -> None:
    """Sums them again without the hidden terms, unless a gradient of 0 has made those vanish."""
    made = enumerate(zip(call.signature.results, values, strict=True))
    names = {k: r.gradient_of for k, (r, value) in made if r.gradient_of and value is not None}
    zeroed = all(np.ndim(call.arguments[name]) for name in call.named(Role.GRADIENT))
    if zeroed and all(np.isfinite(values[k]).all() for k in names):
        return
    whole = {}
    for k, name in names.items():
        operand = call.operands[name]
        operand = operand if isinstance(operand, np.ndarray) else values[k].dtype.type(operand)
        whole[name] = np.broadcast_to(operand, call.shape)
    terms = call.on(whole, (None,) * len(values)).run()
    for k in names:
        shape = (1,) * (hidden.ndim - values[k].ndim) + values[k].shape
        axes = tuple(axis for axis, length in enumerate(shape) if length == 1)
        with np.errstate(all="ignore"):
            total = np.sum(terms[k], axes, np.float64, where=~hidden).astype(values[k].dtype)
        values[k] = total.reshape(values[k].shape)[()]


def _checked_where_shown(call: Call, shown: _Mask) -> Call:
    """No one value is harmless to every formula, so only the other entries are checked."""
    if shown.any() and call.signature.traced.may_refuse(call.operands.values()):
        arrays = {name: a for name, a in call.operands.items() if np.ndim(a)}
        entries = {name: np.broadcast_to(a, call.shape)[shown] for name, a in arrays.items()}
        call.on(entries | dict.fromkeys(call.named(Role.MASK)), (None,) * len(call.outs)).run()
    return call.unchecked()


def _without_a_loss(call: Call, hidden: _Mask, labels: Any) -> _Mask:
    """The rows whose label points at a masked entry."""
    labels = np.expand_dims(labels, call.axes)
    classes = np.indices(hidden.shape, sparse=True)[call.axes[0]] if call.axes else 0
    counted = labels != call.setting(Role.IGNORED_LABEL)
    lost: _Mask = (hidden & (classes == labels) & counted).any(call.axes, keepdims=True)
    return lost


def _mask_at(call: Call, extent: Span, hidden: _Mask) -> _Mask:
    if extent is Extent.WHOLE:
        return hidden.copy()
    if extent is Extent.HALF:
        return np.split(hidden, 2, call.axes[0])[0].copy()
    return np.asarray(hidden.all(None if extent == TOTAL else call.axes, keepdims=extent == KEPT))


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


def _touched(call: Call) -> Any:
    """The entries that an elementwise `where` lets the call write."""
    touched = np.True_
    for name in (call.operands.keys() - {call.mask_name}) & set(call.named(Role.MASK)):
        touched = np.ma.filled(call.operands[name], 1) != 0
    return touched


def _store(out: Any, data: NDArray[Any], mask: _Mask, touched: Any) -> None:
    """As in NumPy's in-place arithmetic, the values under the mask stay as they were."""
    out.mask = np.where(touched, mask, np.ma.getmaskarray(out))  # a hard mask only grows
    np.copyto(np.ma.getdata(out), data, where=touched & ~np.ma.getmaskarray(out))


def _check_outs(call: Call, masks: dict[str, _Mask]) -> None:
    """The binding sees only the temporary arrays that they are filled from."""
    pairs = zip(call.signature.results, call.outs, strict=True)
    given = [(str(result.out), out) for result, out in pairs if out is not None]
    for name, out in given:
        if masks and not np.ma.isMA(out):
            raise TypeError(f"{next(iter(masks))} is a masked array, so {name} must be one too")
        can_receive(read(bare, np.ma.getdata(out), name), name)
    for (name, out), (other_name, other) in combinations(given, 2):
        if np.may_share_memory(out, other, 10_000):  # type: ignore[arg-type]
            raise ValueError(f"the arrays for {name} and {other_name} overlap")


def _check_reductions(call: Call, masks: dict[str, _Mask]) -> None:
    """A masked entry is left out of every reduction, but NumPy leaves it out only of its own."""
    for name in (
        name for name, mask in masks.items() if name not in call.named(Role.GRADIENT) and mask.any()
    ):
        if any(name not in inputs for inputs in call.signature.traced.reduced_inputs):
            raise TypeError(
                f"{name} has masked entries, but one of the formula's reductions does not depend "
                "on it; compute that one in another function, or pass the mask as an argument"
            )


def run(call: Call) -> list[Any]:
    call.check_shapes()
    masks = {name: np.ma.getmaskarray(a) for name, a in call.of_kind("masked").items()}
    _check_outs(call, masks)
    if call.arrangement:
        _check_reductions(call, masks)
    hidden = _hidden_entries(call, masks)
    outs = tuple(
        np.empty_like(np.ma.getdata(out), subok=False) if np.ma.isMA(out) else out
        for out in call.outs
    )
    plain = call.on(_without(call, hidden, masks) if masks else {}, outs)
    if call.signature.checks_values and call.is_entrywise and hidden.any():
        plain = _checked_where_shown(plain, ~hidden)
    values = plain.run()
    if call.has_gradients and not call.mask_name and hidden.any():
        _mend_gradients(plain, hidden, values)
    if (labels := plain.setting(Role.LABELS)) is not None:
        hidden |= _without_a_loss(call, hidden, labels)
    touched = _touched(call)  # before any write, as it may be an out's own mask

    def gradient_mask(name: str) -> _Mask:
        if not call.is_summed(name):
            return hidden.copy()
        return (
            masks[name].copy() if name in masks else np.zeros(np.shape(plain.operands[name]), bool)
        )

    for result, out, data in zip(call.signature.results, call.outs, values, strict=True):
        if np.ma.isMA(out) and result.gradient_of:
            _store(out, data, gradient_mask(result.gradient_of), touched)
        elif np.ma.isMA(out) and data is not None:
            _store(out, data, _mask_at(call, call.extent_made(result), hidden), touched)

    def result_of(data: Any, extent: Span) -> Any:
        x = call.operands[call.x_name]
        return _wrapped(data, _mask_at(call, extent, hidden), x) if masks else data

    def gradient_of(data: Any, name: str) -> Any:
        return _wrapped(data, gradient_mask(name), call.operands[name]) if name in masks else data

    return call.wrap(values, result_of, gradient_of, masks)
