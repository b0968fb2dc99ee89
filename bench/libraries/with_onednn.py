"""oneDNN through its C API. Primitives and their arguments are made once; only running is timed.

A spelling calls the methods of `_Plan`, with its result in `out`, or in `out0`, `out1` and so on.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from ..harness.library import Candidate
from ..harness.operands import Array, Operands, named_by
from ..harness.row import Row
from ..harness.source import (
    parts,
)
from . import find_onednn

_dnnl = ctypes.CDLL(str(find_onednn()))

# From dnnl_types.h and dnnl_common_types.h, version 3.
_CPU, _IN_ORDER, _F32, _MAX_DIMS, _IMPLEMENTATION = 1, 1, 3, 12, 8
_TRAINING, _INFERENCE, _BACKWARD, _ADD = 64, 96, 128, 0x1FFF0
_USE_SCALE, _USE_SHIFT, _RMS = 0x2, 0x4, 0x20
_SRC, _SRC_1, _DST, _MEAN, _VARIANCE, _SCALE, _SHIFT = 1, 2, 17, 49, 50, 51, 52
_DIFF_SRC, _DIFF_DST, _DIFF_SCALE, _DIFF_SHIFT = 129, 145, 255, 256


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def _create(function: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    if status := getattr(_dnnl, f"dnnl_{function}")(byref(handle), *arguments):
        raise RuntimeError(f"dnnl_{function} failed with status {status}")
    return handle


_engine = _create("engine_create", _CPU, c_size_t(0))
_stream = _create("stream_create", _engine, _IN_ORDER)


def _layout(array: Array) -> c_void_p:
    dims = c_int64 * _MAX_DIMS
    shape, strides = dims(*array.shape), dims(*(step // array.itemsize for step in array.strides))
    return _create("memory_desc_create_with_strides", array.ndim, shape, _F32, strides)


def _forward(kind: int, x: Array, eps: float, flags: int) -> c_void_p:
    function = "layer_normalization_forward_primitive_desc_create"
    return _create(function, _engine, kind, _layout(x), _layout(x), None, c_float(eps), flags, None)


class _Plan:
    """Primitives to run in turn. A norm without a bias is the RMS one."""

    def __init__(self) -> None:
        self.calls: list[tuple[Any, ...]] = []
        self.kernels: list[str] = []

    def add(self, a: Array, b: Array, total: Array) -> None:
        layouts = map(_layout, (a, b, total))
        descriptor = _create("binary_primitive_desc_create", _engine, _ADD, *layouts, None)
        self._append(descriptor, {_SRC: a, _SRC_1: b, _DST: total})

    def norm(
        self, x: Array, eps: float, y: Array, weight: Array, bias: Array | None = None
    ) -> None:
        flags = _USE_SCALE | (_RMS if bias is None else _USE_SHIFT)
        arrays = {_SRC: x, _DST: y, _SCALE: weight, _SHIFT: bias}
        self._append(_forward(_INFERENCE, x, eps, flags), arrays)

    def norm_backward(
        self,
        g: Array,
        x: Array,
        eps: float,
        weight: Array,
        mean: Array,
        variance: Array,
        dx: Array,
        d_weight: Array,
        d_bias: Array | None = None,
    ) -> None:
        flags = _USE_SCALE | (_RMS if d_bias is None else _USE_SHIFT)
        descriptor = _create(
            "layer_normalization_backward_primitive_desc_create",
            *(_engine, _BACKWARD, *map(_layout, (dx, g, x)), None, c_float(eps), flags),
            *(_forward(_TRAINING, x, eps, flags), None),
        )
        arrays = {_SRC: x, _DIFF_DST: g, _SCALE: weight, _DIFF_SRC: dx, _DIFF_SCALE: d_weight}
        statistics = {_MEAN: mean.ravel(), _VARIANCE: variance.ravel()}
        self._append(descriptor, arrays | statistics | {_DIFF_SHIFT: d_bias})

    def activation(
        self, kind: int, numbers: list[float], x: Array, out: Array, g: Array | None = None
    ) -> None:
        layout, parameters = _layout(x), list(map(c_float, numbers))
        forward = _create(
            "eltwise_forward_primitive_desc_create",
            *(_engine, _INFERENCE if g is None else _TRAINING, kind, layout, layout),
            *(*parameters, None),
        )
        if g is None:
            return self._append(forward, {_SRC: x, _DST: out})
        descriptor = _create(
            "eltwise_backward_primitive_desc_create",
            *(_engine, kind, layout, layout, layout, *parameters, forward, None),
        )
        self._append(descriptor, {_SRC: x, _DIFF_DST: g, _DIFF_SRC: out})

    def softmax(self, kind: int, axis: int, x: Array, out: Array) -> None:
        descriptor = _create(
            "softmax_forward_primitive_desc_create",
            *(_engine, _INFERENCE, kind, _layout(x), _layout(out), axis % x.ndim, None),
        )
        self._append(descriptor, {_SRC: x, _DST: out})

    def _append(self, descriptor: c_void_p, arrays: dict[int, Any]) -> None:
        pairs = [
            (role, _create("memory_create", _layout(array), _engine, c_void_p(array.ctypes.data)))
            for role, array in arrays.items()
            if array is not None
        ]
        primitive = _create("primitive_create", descriptor)
        self.calls.append((primitive, _stream, len(pairs), (_Argument * len(pairs))(*pairs)))
        kernel = c_char_p()
        _dnnl.dnnl_primitive_desc_query(descriptor, _IMPLEMENTATION, 0, byref(kernel))
        self.kernels.append((kernel.value or b"").decode())


def configure(threads: int) -> str:
    _dnnl.dnnl_version.restype = ctypes.POINTER(c_int * 3)
    return ".".join(map(str, _dnnl.dnnl_version().contents))  # OMP_NUM_THREADS sizes its pool


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    if row.dtype != "float32":
        return
    results = {f"out{index}": part for index, part in enumerate(parts(operands["out"]))}
    plan, arrays = _Plan(), named_by(spelling, row, operands | results)
    exec(spelling, {"plan": plan, **arrays})
    calls = {f"call{index}": call for index, call in enumerate(plan.calls)}
    names = {"execute": _dnnl.dnnl_primitive_execute, "wait": _dnnl.dnnl_stream_wait}
    # The arrays are there to stay alive: oneDNN has only their addresses.
    names |= arrays | calls | {"stream": _stream, "out": operands["out"]}
    code = "; ".join(f"execute(*{call})" for call in calls)
    yield Candidate(f"{spelling} ({', '.join(plan.kernels)})", code, names, "wait(stream)")
