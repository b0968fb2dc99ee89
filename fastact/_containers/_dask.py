"""dask arrays, which stay lazy: each task runs the call on one block of whole rows."""

# mypy: allow-untyped-calls
from __future__ import annotations

from functools import partial
from math import isnan, prod
from operator import getitem
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from .._binding.function import Function
from .._functions.vocabulary import Extent, Role
from ._call import Call, Dispatch, Operands, Span, shape_of
from ._masked import harmless
from ._protocols import kind_of, read, with_fill_value
from ._reading import bare

_Chunks = tuple[tuple[int, ...], ...]


def _is_array(operand: Any) -> bool:
    return isinstance(operand, np.ndarray | da.Array)


def _rehearsal(call: Call) -> list[Any]:
    """The results for one blank row. They give the dtypes, and bad arguments raise at once."""
    blanks = {}
    for name, operand in call.operands.items():
        if _is_array(operand):
            halved = call.signature.halves and call.extent_of(name) is Extent.WHOLE
            shape = [2 if halved and axis in call.axes else 1 for axis in call.axes_of(name)]
            if not call.axis_name:  # a gradient's dtype and mask depend on whether it is a sum
                shape = [1 if length == 1 else 2 for length in operand.shape]
            blank = harmless(call, name, np.zeros(shape, operand.dtype), True)
            block: Any = getattr(operand, "_meta", operand)
            if kind_of(block) == "override":
                read(bare, block, name)  # blocks with a unit
            blanks[name] = np.ma.asarray(blank) if np.ma.isMA(block) else blank
    # A scalar result does not show that it may be masked.
    like = np.ma.asarray if any(map(np.ma.isMA, blanks.values())) else np.asarray
    rehearsed = call.on(blanks).unchecked().run()
    return call.wrap(rehearsed, lambda data, _: like(data), lambda data, _: data, ())


def _chunks(call: Call) -> _Chunks:
    """Along each axis, the chunks of the first dask operand that spans it."""
    found: dict[int, tuple[int, ...]] = {}
    for name, array in call.of_kind("dask").items():
        for axis, chunks in zip(call.axes_of(name), array.chunks, strict=True):
            if sum(chunks) == call.shape[axis] or (isnan(sum(chunks)) and isnan(call.shape[axis])):
                found.setdefault(axis, chunks)
    return tuple(found.get(axis, (length,)) for axis, length in enumerate(call.shape))


def _with_whole_rows(x: Any, axes: tuple[int, ...]) -> Any:
    """Where joining the rows' pieces makes blocks too large, each block takes fewer rows."""
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    joined = x.rechunk(dict.fromkeys(axes, -1))
    largest = prod(map(max, joined.chunks)) * x.dtype.itemsize
    if largest > parse_bytes(dask.config.get("array.chunk-size")):
        return x.rechunk({axis: -1 if axis in axes else "auto" for axis in range(x.ndim)})
    return joined


def _split(operand: Any, chunks: _Chunks) -> Any:
    if isinstance(operand, da.Array):
        return operand if operand.chunks == chunks else operand.rechunk(chunks)
    if np.ma.isMA(operand):  # each slice would cast the default fill value, and warn
        operand = with_fill_value(np.ma.MaskedArray(np.ma.getdata(operand), operand.mask), operand)
    return da.from_array(operand, chunks, asarray=False)


def _spanned(call: Call, name: str) -> list[int]:
    """The axes that an operand is not broadcast along."""
    pairs = zip(call.axes_of(name), shape_of(call.operands[name]), strict=True)
    # Where x's length is 1 too, it may still have several chunks, all but one empty.
    return [axis for axis, length in pairs if length != 1 or call.shape[axis] == 1]


def _split_like(call: Call, name: str, chunks: _Chunks) -> Any:
    """An operand in blocks that broadcast to those of these chunks."""
    operand, split = call.operands[name], set(_spanned(call, name)) - set(call.axes)
    pairs = zip(call.axes_of(name), operand.shape, strict=True)
    return _split(operand, tuple(chunks[axis] if axis in split else (n,) for axis, n in pairs))


def _causal_as_mask(call: Call, chunks: _Chunks) -> Call:
    """A block does not know which queries it holds, so it is given their mask."""
    assert call.mask_name
    queries, keys = call.shape[-2:]
    last_seen = da.arange(keys - queries, keys, chunks=(chunks[-2],))
    seen = da.arange(keys, chunks=-1) <= last_seen[:, None]
    mask = call.arguments[call.mask_name]
    if mask is not None:  # a negative entry stays, for the block to refuse
        seen = (seen | (mask < 0)) * mask
    return call.on({call.mask_name: seen} | dict.fromkeys(call.named(Role.CAUSAL), False))


def _as_a_sum(term: Any, operand: Any) -> Any:
    """A block with one term of a sum gives it the call's mask, but a sum has its operand's."""
    if not np.ma.isMA(term):
        return term
    filled = term.filled(0)
    return np.ma.MaskedArray(filled, np.ma.getmask(operand)) if np.ma.isMA(operand) else filled


def _run_block(
    dispatch: Dispatch,
    function: Function,
    instead: bool,
    others: Operands,
    names: tuple[str, ...],
    dtypes: list[Any],
    summed: tuple[str, ...],
    *blocks: Any,
) -> list[Any]:
    """The results for one block, each as an array with all of x's axes."""
    form = (instead and function._form.instead) or function._form  # a form does not pickle
    pairs = zip(names, blocks, strict=True)
    arrays = {name: a if kind_of(a) else read(bare, a, name) for name, a in pairs}
    call = Call(function, form, others | arrays, (None,) * len(dtypes), dispatch)
    values = call.run()
    for k, result in enumerate(call.signature.results):
        if values[k] is None:
            continue
        extent = call.extent_made(result)
        shape = tuple(call.length_at(extent, axis) for axis in range(len(call.shape)))
        if name := result.gradient_of:
            if name in summed and not call.is_summed(name):
                values[k] = _as_a_sum(values[k], call.operands[name])
            lengths = dict(zip(call.axes_of(name), np.shape(values[k]), strict=True))
            shape = tuple(lengths.get(axis, 1) for axis in range(len(call.shape)))
        if values[k] is np.ma.masked:  # which is float64, whatever it came from
            values[k] = np.ma.masked_all(shape, dtypes[k])
        value = values[k] = np.asanyarray(values[k]).reshape(shape)
        if value.dtype == np.float16 and getattr(value, "_fill_value", 0) is None:
            value.fill_value = np.inf  # dask would round the default to this, with a warning
    return values


def run(call: Call) -> list[Any]:
    if call.out_name:
        raise TypeError(
            f"a dask array is computed later, so it cannot fill {call.out_name}; "
            "pass the result to dask.array.store"
        )
    call.check_shapes()
    likes = _rehearsal(call)
    original = chunks = _chunks(call)
    joined = call.axes
    if call.arrangement and call.arrangement.has_totals:
        joined = tuple(range(len(chunks)))
    if joined and len(_spanned(call, call.x_name)) == len(chunks):
        x = _with_whole_rows(_split(call.operands[call.x_name], original), joined)
        call, chunks = call.on({call.x_name: x}), x.chunks
    chunks = tuple((sum(each),) if axis in joined else each for axis, each in enumerate(chunks))
    if call.setting(Role.CAUSAL):
        call = _causal_as_mask(call, chunks)

    names = tuple(name for name, operand in call.operands.items() if _is_array(operand))
    others = {name: value for name, value in call.arguments.items() if name not in names}
    dtypes = [getattr(like, "dtype", None) for like in likes]
    instead, every = call.form is not call.function._form, tuple(range(len(chunks)))
    sums = tuple(filter(call.is_summed, call.operands))
    blocks = da.blockwise(
        partial(_run_block, call.dispatch, call.function, instead, others, names, dtypes, sums),
        every,
        *(each for name in names for each in (_split_like(call, name, chunks), call.axes_of(name))),
        align_arrays=False,
        adjust_chunks=dict(enumerate(chunks)),
        meta=np.empty((0,) * len(chunks), object),
        token="fastact",
    )

    def picked(position: int, changed: dict[int, tuple[int, ...]]) -> Any:
        meta = np.empty_like(likes[position], shape=(0,) * len(chunks))
        own = tuple(changed.get(axis, each) for axis, each in enumerate(chunks))
        return da.map_blocks(getitem, blocks, position, chunks=own, meta=meta)

    def only(array: Any, axes: tuple[int, ...]) -> Any:
        return array[tuple(slice(None) if axis in axes else 0 for axis in every)]

    def result_of(position: int, extent: Span) -> Any:
        result = picked(position, {axis: (call.length_at(extent, axis),) for axis in joined})
        if extent is Extent.WHOLE:
            return _split(result, original)
        return only(result, call.axes_at(extent))

    def gradient_of(position: int, name: str) -> Any:
        summed = tuple(axis for axis in every if axis not in _spanned(call, name))
        parts = picked(position, {axis: (1,) * len(chunks[axis]) for axis in summed})
        total = parts.sum(summed, np.float64, keepdims=True) if summed else parts
        return only(total, call.axes_of(name)).astype(dtypes[position])

    positions = [None if like is None else position for position, like in enumerate(likes)]
    return call.wrap(positions, result_of, gradient_of, call.operands)
