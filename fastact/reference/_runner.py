"""From a call's checked arguments to the mathematics in float64, and back to its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._functions.vocabulary import (
    ARRAY_ROLES,
    AXIS_ROLES,
    DATA_ROLES,
    KERNEL_ROLES,
    Extent,
    Result,
    Role,
    Signature,
)
from . import _losses, _norms, _softmax
from ._formulas import KERNELS
from ._math import Array, total
from ._traced import evaluate

_Shape = tuple[int, ...]
_DEFINITIONS = vars(_softmax) | vars(_norms) | vars(_losses)
_G_UNIT = 2.0**900


def run(
    signature: Signature, arguments: dict[str, Any], results: list[Any], dtype: np.dtype[Any]
) -> None:
    data = [arguments[a.name] for a in signature.arguments if a.role is Role.DATA]
    first = np.asarray(data[0])
    if signature.reduces:
        return _with_reductions(signature, arguments, results, dtype)
    parameters = [arguments[a.name] for a in signature.arguments if a.role is Role.PARAMETER]
    shapes = map(np.shape, data + parameters) if signature.together else [first.shape]
    shape = np.broadcast_shapes(*shapes)
    axes = next((arguments[a.name] for a in signature.arguments if a.role in AXIS_ROLES), ())
    with np.errstate(all="ignore"):  # np.where evaluates the branch that it discards, too
        operands = _widened(signature, arguments, first, shape, dtype)
        written = operands.pop("keep") if signature.chooses else True
        values: Sequence[Any]
        if signature.traced:
            values = evaluate(signature, arguments, operands, _computed_in(dtype))
        elif signature.along_rows:
            values = _along_rows(signature, dict(operands), first.shape, axes)
        elif signature.halves:
            values = _on_halves(KERNELS[signature.kernel], operands, *axes)
        elif signature.kernel in KERNELS:
            values = _several(KERNELS[signature.kernel](*operands.values()))
        else:
            values = _several(_DEFINITIONS[signature.kernel](**operands))

        for k, (declared, result, value) in enumerate(
            zip(signature.results, results, values, strict=False)
        ):
            if result is not None and declared.gradient_of:
                summed = _summed_to(np.broadcast_to(value, shape), result.shape)
                if not (signature.traced or np.isfinite(summed).all()):
                    terms = _terms_of_a_smaller_g(signature, operands, shape, axes)[k]
                    mended = _summed_to(np.broadcast_to(terms, shape), result.shape) * _G_UNIT
                    summed = np.where(np.isfinite(summed) | np.isnan(mended), summed, mended)
                result[...] = summed
            elif result is not None:
                np.copyto(
                    result, _rounded(value, _own(declared, dtype)), casting="unsafe", where=written
                )


def _own(declared: Result, dtype: np.dtype[Any]) -> np.dtype[Any]:
    is_cast = declared.dtype is not None and np.dtype(declared.dtype).kind not in "biu"
    return np.dtype(declared.dtype) if is_cast else dtype


@np.errstate(all="ignore")
def _with_reductions(
    signature: Signature, arguments: dict[str, Any], results: list[Any], dtype: np.dtype[Any]
) -> None:
    """Each operand is given all the formula's axes."""
    given = {
        name: arguments[name] for name in signature.traced.inputs if arguments[name] is not None
    }
    arrangement = signature.traced.arrange({name: np.shape(a) for name, a in given.items()})
    whole, real = arrangement.geometry.shape, _computed_in(dtype)

    def with_all_axes(places: Any) -> _Shape:
        return tuple(n if axis in places else 1 for axis, n in enumerate(whole))

    operands = {
        name: _rounded(given[name], real).astype(np.float64).reshape(with_all_axes(places))
        for name, places in arrangement.operands.items()
        if arrangement.pattern.inputs[signature.traced.inputs.index(name)]
    }
    values = evaluate(signature, arguments, operands, real, arrangement)
    made = zip(
        signature.results, arrangement.results, arrangement.extents, results, values, strict=True
    )
    for declared, (_, places), extent, result, value in made:
        if extent is not None:
            across = [axis for axis in range(len(whole)) if axis not in arrangement.geometry.along]
            terms = np.broadcast_to(
                value, with_all_axes(((), across, range(len(whole)))[extent.level])
            )
            value = _summed_to(terms, with_all_axes(places)).reshape(result.shape)
            result[...] = value if declared.gradient_of else _rounded(value, _own(declared, dtype))


def _terms_of_a_smaller_g(
    signature: Signature, operands: dict[str, Array], shape: _Shape, axes: _Shape
) -> Sequence[Any]:
    """Terms may overflow where their sum does not. A built-in's are proportional to g."""
    operands = operands | {"g": operands["g"] / _G_UNIT}
    if signature.along_rows:
        return _along_rows(signature, operands, shape, axes)
    return _several(KERNELS[signature.kernel](*operands.values()))


def _has_misfit(value: Any) -> bool:
    """Whether float32 would make some of it infinite, or take its digits."""
    size, info = np.abs(np.asarray(value, np.float64)), np.finfo(np.float32)
    return bool(np.any((size > 0) & (size < info.tiny) | (size > info.max) & (size < np.inf)))


def _several(values: Any) -> Sequence[Any]:
    return values if isinstance(values, tuple) else (values,)


def _computed_in(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float64 if dtype.itemsize == 8 or dtype.kind in "biu" else np.float32)


def _rounded(value: Any, dtype: np.dtype[Any]) -> Array:
    """A 16-bit result is defined as the float32 one, rounded."""
    computed = np.asarray(value, np.float64).astype(_computed_in(dtype))
    return computed if dtype.kind in "biu" else computed.astype(dtype)


def _widened(
    signature: Signature,
    arguments: dict[str, Any],
    first: Array,
    shape: _Shape,
    dtype: np.dtype[Any],
) -> dict[str, Array]:
    """Float64 copies of the operands as a kernel sees them, and all the masks as one."""
    operands: dict[str, Array] = {}
    for argument in signature.arguments:
        role, value = argument.role, arguments[argument.name]
        if role in (Role.MASK, Role.CAUSAL):
            keep = operands.setdefault("keep", np.full(shape, True))
            if role is Role.MASK and value is not None:
                keep &= value != 0
            elif role is Role.CAUSAL and value:
                queries, keys = first.shape[-2:]
                keep &= np.tri(queries, keys, keys - queries, dtype=bool)
        elif role is Role.FLAG:
            operands[argument.name] = np.array(bool(value))
        elif value is not None and role in KERNEL_ROLES:
            keeps_misfits = (argument.domain or not signature.traced) and not argument.clips
            if role in (Role.PARAMETER, Role.TARGET, Role.SETTING):
                if not (keeps_misfits and _has_misfit(value)):
                    value = _rounded(value, first.dtype if argument.clips else _computed_in(dtype))
            elif role in DATA_ROLES and not isinstance(value, np.ndarray):
                taken = _computed_in(dtype) if signature.together else dtype
                least_normal = np.finfo(np.float16 if taken == np.float16 else np.float32).tiny
                if keeps_misfits and abs(value) < float(least_normal):
                    taken = np.dtype(np.float64 if _has_misfit(value) else _computed_in(dtype))
                value = np.asarray(value, np.float64).astype(taken)
            operands[argument.name] = np.array(value, np.float64)
    return operands


def _on_halves(kernel: Callable[..., Any], operands: dict[str, Array], axis: int) -> list[Array]:
    """The last operand's second half is the gate. Their gradients are joined in the same order."""
    *others, whole = operands.values()
    up, gate = np.split(whole, 2, axis)
    return [np.concatenate(_several(kernel(*others, gate, up))[::-1], axis)]


def _as_rows(array: Array, axes: Sequence[int]) -> Array:
    """The chosen axes become a single, last one."""
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    others = array.ndim - len(axes)
    return moved.reshape(*moved.shape[:others], math.prod(moved.shape[others:]))


def _along_rows(
    signature: Signature, operands: dict[str, Array], shape: _Shape, axes: _Shape
) -> list[Array]:
    declared = {argument.name: argument for argument in signature.arguments}
    outer = tuple(length for axis, length in enumerate(shape) if axis not in axes)
    for name, value in operands.items():
        if name in declared and declared[name].extent is Extent.ROW:
            kept = value.ndim == len(shape)
            value = value.squeeze(axes) if kept else value
            operands[name] = np.broadcast_to(value, outer)[..., None]
        elif name == "keep" or declared[name].role in ARRAY_ROLES:
            operands[name] = _as_rows(np.broadcast_to(value, shape), axes)
    values = _several(_DEFINITIONS[signature.kernel](**operands))
    moved = (*outer, *(shape[axis] for axis in axes))
    return [
        rows[..., 0]
        if result.extent is Extent.ROW
        else np.moveaxis(rows.reshape(moved), range(-len(axes), 0), axes)
        for result, rows in zip(signature.results, values, strict=False)
    ]


def _summed_to(terms: Array, shape: _Shape) -> Array:
    """Undoes a broadcast from `shape` by adding."""
    padded = (1,) * (terms.ndim - len(shape)) + shape
    axes = [axis for axis, length in enumerate(padded) if length == 1]
    return total(_as_rows(terms, axes)).reshape(shape)
