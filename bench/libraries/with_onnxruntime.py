"""ONNX Runtime with bound buffers. Graphs are in ONNX's text syntax, with `;` between nodes.

A graph's result is `out`, or its results are `out0`, `out1` and so on.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..harness.library import Candidate
from ..harness.operands import Array, Operands, named_by
from ..harness.row import Row
from ..harness.source import (
    parts,
)

_options = ort.SessionOptions()


def configure(threads: int) -> str:
    _options.intra_op_num_threads = threads
    _options.log_severity_level = 4  # a dtype without a kernel is expected
    return str(ort.__version__)


def _element_type(array: Array) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))


def _model(nodes: str, arrays: Operands, constants: dict[str, Array]) -> bytes:
    opset = 23 if "RMSNormalization" in nodes else 21
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} case () => () {{ {nodes.replace(';', ' ')} }}")
    for name, array in arrays.items():
        info = onnx.helper.make_tensor_value_info(name, _element_type(array), array.shape)
        (model.graph.output if name.startswith("out") else model.graph.input).append(info)
    for name, array in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return bytes(model.SerializeToString())


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    results = {f"out{index}": part for index, part in enumerate(parts(operands["out"]))}
    arrays, constants = {}, {}
    for name, value in named_by(spelling, row, operands | results).items():
        # As in a model, the weights are part of the graph.
        is_data = name in row.batched or name.startswith("out")
        if is_data or np.ndim(value) == operands["x"].ndim:
            arrays[name] = value
        else:
            constants[name] = np.asarray(value, getattr(value, "dtype", operands["x"].dtype))
    try:
        model = _model(spelling, arrays, constants)
        session = ort.InferenceSession(model, _options, ["CPUExecutionProvider"])
    except (errors.NotImplemented, errors.InvalidGraph):
        return  # it has no kernel for this dtype
    binding = session.io_binding()
    for name, array in arrays.items():
        bind = binding.bind_output if name.startswith("out") else binding.bind_input
        bind(name, "cpu", 0, _element_type(array), array.shape, array.ctypes.data)
    names = {"run": session.run_with_iobinding, "binding": binding, "out": operands["out"]}
    yield Candidate(spelling, "run(binding)", names | arrays)
