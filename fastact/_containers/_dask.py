"""dask arrays, which stay lazy: each task runs the call on one block of whole rows."""

# mypy: allow-untyped-calls
from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import prod
from operator import getitem
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from .._core import as_array, as_floating, container_kind
from ._call import Call, Extent, Operands, shape_of
from ._masked import with_fill_value

_Chunks = tuple[tuple[int, ...], ...]


def _is_array(operand: Any) -> bool:
    return isinstance(operand, np.ndarray | da.Array)


def _rehearsal(call: Call) -> list[Any]:
    """The results for one blank row. They give the dtypes, and bad arguments raise at once."""
    blanks = {}
    for name, operand in call.operands.items():
        if _is_array(operand):
            doubled = call.axes if call.halves and name == call.x_name else ()
            shape = [2 if axis in doubled else 1 for axis in call.axes_of(name)]
            blank = np.zeros(shape, operand.dtype)
            if name in call.blanks:
                blank = np.full_like(as_floating(blank, name), call.blanks[name])
            block: Any = getattr(operand, "_meta", operand)
            if container_kind(block) == "override":
                as_array(block, name)  # blocks with a unit
            blanks[name] = np.ma.asarray(blank) if np.ma.isMA(block) else blank
    results = call.on(blanks).run()
    masked = any(map(np.ma.isMA, blanks.values()))  # though a scalar result does not show it
    return [np.ma.asarray(results[0]) if masked else results[0], *results[1:]]


def _chunks(call: Call) -> _Chunks:
    """Along each axis, the chunks of the first dask operand that spans it."""
    found: dict[int, tuple[int, ...]] = {}
    for name, array in call.of_kind("dask").items():
        for axis, chunks in zip(call.axes_of(name), array.chunks, strict=True):
            if name == call.x_name or sum(chunks) == call.shape[axis]:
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


def _split_like(call: Call, x: Any) -> Operands:
    """Every operand that is an array, in blocks that broadcast to x's."""
    arrays = {call.x_name: x}
    for name, operand in call.operands.items():
        if name not in arrays and _is_array(operand):
            chunks = []
            for axis, length in zip(call.axes_of(name), operand.shape, strict=True):
                # Where x's length is 1 too, it may still have several chunks, all but one empty.
                shared = length == 1 and (x.shape[axis] != 1 or name in call.learnt)
                chunks.append((length,) if shared or axis in call.axes else x.chunks[axis])
            arrays[name] = _split(operand, tuple(chunks))
    return arrays


def _causal_as_where(call: Call, x: Any) -> Call:
    """A block does not know which queries it holds, so it is given their mask."""
    queries, keys = x.shape[-2:]
    last_seen = da.arange(keys - queries, keys, chunks=(x.chunks[-2],))
    seen = da.arange(keys, chunks=-1) <= last_seen[:, None]
    where = call.operands["where"]
    if where is not None:  # a negative entry stays, for the block to refuse
        seen = (seen | (where < 0)) * where
    return call.on({"where": seen}, options={**call.options, "causal": False})


def _run_block(call: Call, names: tuple[str, ...], dtype: Any, *blocks: Any) -> list[Any]:
    """The results for one block, each as an array with all of x's axes."""
    call = call.on(dict(zip(names, blocks, strict=True)))
    values = [np.asanyarray(value) for value in call.run()]
    shapes = [call.shape_at(Extent.ONE if e is Extent.NONE else e) for e in call.results]
    shapes += [(1,) * (len(call.shape) - v.ndim) + v.shape for v in values[len(shapes) :]]
    results: list[Any] = [
        # The masked constant is float64 whatever it came from.
        np.ma.masked_all(shape, dtype) if value is np.ma.masked else value.reshape(shape)
        for value, shape in zip(values, shapes, strict=True)
    ]
    for result in results:
        if result.dtype == np.float16 and getattr(result, "_fill_value", 0) is None:
            result.fill_value = np.inf  # dask would round the default to this, with a warning
    return results


def _picked(blocks: Any, position: int, chunks: _Chunks, like: Any) -> Any:
    meta = np.empty_like(like, shape=(0,) * blocks.ndim)
    return da.map_blocks(getitem, blocks, position, chunks=chunks, meta=meta)


def _result(call: Call, blocks: Any, position: int, like: Any, original: _Chunks) -> Any:
    extent = call.results[position]
    chunks = tuple(
        (call.length_at(extent, axis),) if axis in call.axes else each
        for axis, each in enumerate(blocks.chunks)
    )
    result = _picked(blocks, position, chunks, like)
    if extent is Extent.WHOLE:
        return _split(result, original)
    if extent is Extent.NONE:
        return result[tuple(0 if axis in call.axes else slice(None) for axis in range(result.ndim))]
    return result


def _gradient(call: Call, blocks: Any, position: int, like: Any, name: str) -> Any:
    """The sum of the blocks' gradients, along every axis that the parameter was broadcast to."""
    shape = shape_of(call.operands[name])
    padded = (1,) * (blocks.ndim - len(shape)) + shape
    summed = tuple(axis for axis, length in enumerate(padded) if length == 1)
    chunks = tuple((1,) * len(c) if axis in summed else c for axis, c in enumerate(blocks.chunks))
    parts = _picked(blocks, position, chunks, like)
    return parts.sum(summed, np.float64, keepdims=True)[(0,) * (blocks.ndim - len(shape))]


def run(call: Call) -> list[Any]:
    if call.has_out:
        raise TypeError(
            f"a dask array is computed later, so it cannot fill {call.out_name}; "
            "pass the result to dask.array.store"
        )
    call.check_shapes()
    likes = _rehearsal(call)
    original = _chunks(call)
    x = _with_whole_rows(_split(call.operands[call.x_name], original), call.axes)
    if call.options.get("causal"):
        call = _causal_as_where(call, x)

    arrays = _split_like(call, x)
    numbers = {name: None if name in arrays else value for name, value in call.operands.items()}
    blocks = da.blockwise(
        partial(_run_block, replace(call, operands=numbers), tuple(arrays), likes[0].dtype),
        tuple(range(x.ndim)),
        *(each for name, array in arrays.items() for each in (array, call.axes_of(name))),
        align_arrays=False,
        adjust_chunks=dict(enumerate(x.chunks)),
        meta=np.empty((0,) * x.ndim, object),
        token="fastact",
    )
    count = len(call.results)
    results = [_result(call, blocks, i, likes[i], original) for i in range(count)]
    results += [_gradient(call, blocks, i, likes[i], n) for i, n in enumerate(call.learnt, count)]
    return [result.astype(like.dtype) for result, like in zip(results, likes, strict=True)]
