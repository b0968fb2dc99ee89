"""ONNX Runtime with bound buffers. Graphs are in ONNX's text syntax, with `;` between nodes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..case import GATES, Case
from ..formula import parts
from ..operands import Array, Operands, arrays_for
from ..problem import Problem
from . import Spelling

_CONSTANTS = {
    "zero": 0,
    "quarter": 0.25,
    "half": 0.5,
    "one": 1,
    "four": 4,
    "six": 6,
    "minus_half": -0.5,
    "minus_one": -1,
    "root_half": math.sqrt(0.5),
    "peak": 1 / math.sqrt(2 * math.pi),
    "linear": 2 * math.sqrt(2 / math.pi),
    "cubic": 0.044715 * 2 * math.sqrt(2 / math.pi),
}
_SILU = ["s = Sigmoid(x); out = Mul(x, s)", "out = com.microsoft.QuickGelu<alpha=1.0>(x)"]

_FORWARD = {
    "identity": ["out = Identity(x)"],
    "linear": ["out = Mul(x, one)"],
    "step": ["m = GreaterOrEqual(x, zero); out = CastLike(m, x)"],
    "sigmoid": ["out = Sigmoid(x)"],
    "hard_sigmoid": ["out = HardSigmoid<alpha=0.16666667, beta=0.5>(x)"],
    "logit": ["q = Sub(one, x); r = Div(x, q); out = Log(r)"],
    "tanh": ["out = Tanh(x)"],
    "relu": ["out = Relu(x)", "out = Max(x, zero)"],
    "leaky_relu": ["out = LeakyRelu<alpha=0.01>(x)"],
    "prelu": ["out = PRelu(x, quarter)", "out = LeakyRelu<alpha=0.25>(x)"],
    "elu": ["out = Elu(x)", "n = Min(x, zero); e = Exp(n); m = Sub(e, one); out = Max(x, m)"],
    "selu": ["out = Selu(x)"],
    "softplus": [
        "out = Softplus(x)",
        "a = Abs(x); n = Neg(a); e = Exp(n); p = Add(e, one); l = Log(p); r = Relu(x); "
        "out = Add(l, r)",
    ],
    "gelu": ["out = Gelu(x)", "out = com.microsoft.Gelu(x)"],
    "gelu_tanh": [
        'out = Gelu<approximate="tanh">(x)',
        "out = com.microsoft.FastGelu(x)",
        "q = Mul(x, x); c = Mul(q, cubic); p = Add(c, linear); z = Mul(p, x); s = Sigmoid(z); "
        "out = Mul(x, s)",
    ],
    "silu": _SILU,
    "mish": [
        "out = Mish(x)",
        "e = Exp(x); p = Add(e, one); l = Log(p); t = Tanh(l); out = Mul(x, t)",
    ],
    "relu6": ["out = Clip(x, zero, six)"],
    "relu2": ["r = Relu(x); out = Mul(r, r)"],
    "hard_tanh": ["out = Clip(x, minus_one, one)"],
    "hard_swish": ["out = HardSwish(x)"],
    "threshold": ["out = ThresholdedRelu(x)"],
    "hard_shrink": ["out = Shrink<lambd=0.5>(x)"],
    "soft_shrink": [
        "out = Shrink<lambd=0.5, bias=0.5>(x)",
        "c = Clip(x, minus_half, half); out = Sub(x, c)",
    ],
    "tanh_shrink": ["t = Tanh(x); out = Sub(x, t)"],
    "celu": ["out = Celu(x)", "out = Elu(x)"],
    "swish": _SILU,
    "log_sigmoid": ["n = Neg(x); s = Softplus(n); out = Neg(s)"],
    "softsign": ["out = Softsign(x)"],
    "squareplus": [
        "q = Mul(x, x); p = Add(q, four); r = Sqrt(p); s = Add(r, x); out = Mul(s, half)"
    ],
    "sparse_plus": ["s = HardSigmoid<alpha=0.5, beta=0.5>(x); q = Mul(s, s); out = Max(x, q)"],
    "sparse_sigmoid": ["out = HardSigmoid<alpha=0.5, beta=0.5>(x)"],
    "exponential": ["out = Exp(x)"],
    "log1mexp": ["n = Neg(x); e = Exp(n); q = Sub(one, e); out = Log(q)"],
    "softmax": ["out = Softmax<axis={axis}>(x)"],
    "log_softmax": ["out = LogSoftmax<axis={axis}>(x)"],
    "logsumexp": ["out = ReduceLogSumExp<keepdims=0>(x, axes)"],
    "softmax_cross_entropy": ['out = SoftmaxCrossEntropyLoss<reduction="none">(x, labels)'],
    "hardmax": ["out = Hardmax<axis={axis}>(x)"],
    "glu": ["a, b = Split<axis={axis}, num_outputs=2>(x); s = Sigmoid(b); out = Mul(a, s)"],
}
_CAUSAL = ["s = Mul(x, scale); m = Add(s, mask); out = Softmax(m)"]

# The inference package has no gradient operators, so the commonest are composed.
_BACKWARD = {
    "sigmoid": ["q = Sub(one, y); d = Mul(q, y); out = Mul(d, g)"],
    "tanh": ["q = Mul(y, y); d = Sub(one, q); out = Mul(d, g)"],
    "softplus": ["s = Sigmoid(x); out = Mul(s, g)"],
    "gelu": [
        "z = Mul(x, root_half); f = Erf(z); p = Add(f, one); cdf = Mul(p, half); q = Mul(x, x); "
        "h = Mul(q, minus_half); e = Exp(h); pdf = Mul(e, peak); t = Mul(pdf, x); "
        "d = Add(cdf, t); out = Mul(d, g)"
    ],
    "silu": [
        "s = Sigmoid(x); q = Sub(one, s); t = Mul(q, x); p = Add(t, one); d = Mul(p, s); "
        "out = Mul(d, g)"
    ],
}

_options = ort.SessionOptions()


def configure(threads: int) -> str:
    _options.intra_op_num_threads = threads
    _options.log_severity_level = 4  # a dtype without a kernel is expected
    return str(ort.__version__)


def _graphs(case: Case) -> list[str]:
    if case.causal_scale is not None:
        return _CAUSAL
    if case.backward:
        return _BACKWARD.get(case.name, [])
    if case.name in GATES:
        gates = _FORWARD[GATES[case.name]]
        return [f"{gate.replace('out =', 'gate =')}; out = Mul(gate, up)" for gate in gates]
    return [graph.format(axis=case.axis) for graph in _FORWARD.get(case.name, [])]


def _constants(case: Case, dtype: np.dtype[Any]) -> dict[str, Array]:
    constants = {name: np.array(value, dtype) for name, value in _CONSTANTS.items()}
    constants["axes"] = np.array([case.axis], np.int64)
    if case.causal_scale is not None:
        constants["scale"] = np.array(case.causal_scale, dtype)
        constants["mask"] = np.triu(np.full(case.shape[-2:], -np.inf, dtype), 1)
    return constants


def _element_type(array: Array) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))


def _model(nodes: str, arrays: Operands, constants: dict[str, Array], opset: int) -> bytes:
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} case () => () {{ {nodes.replace(';', ' ')} }}")
    for name, array in arrays.items():
        info = onnx.helper.make_tensor_value_info(name, _element_type(array), array.shape)
        (model.graph.output if name.startswith("out") else model.graph.input).append(info)
    for name, array in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return bytes(model.SerializeToString())


def _bound(
    nodes: str, arrays: Operands, constants: dict[str, Array], opset: int = 21
) -> dict[str, Any]:
    """The names for `run(binding)`. Arrays whose names start with `out` are results."""
    model = _model(nodes, arrays, constants, opset)
    session = ort.InferenceSession(model, _options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in arrays.items():
        bind = binding.bind_output if name.startswith("out") else binding.bind_input
        bind(name, "cpu", 0, _element_type(array), array.shape, array.ctypes.data)
    return {"run": session.run_with_iobinding, "binding": binding, **arrays}


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    constants = _constants(case, operands["x"].dtype)
    for nodes in _graphs(case):
        words = set(re.findall(r"\w+", nodes))
        arrays = {name: array for name, array in operands.items() if name in words}
        try:
            names = _bound(nodes, arrays, {n: constants[n] for n in words & constants.keys()})
        except (errors.NotImplemented, errors.InvalidGraph):
            continue  # it has no kernel for this dtype
        yield Spelling(nodes, "run(binding)", names)


def solutions(problem: Problem, operands: Operands) -> Iterator[Spelling]:
    """A graph's results are `out0`, `out1` and so on."""
    results = {f"out{index}": part for index, part in enumerate(parts(operands["out"]))}
    for nodes in problem.written_for("onnxruntime"):
        arrays = arrays_for(nodes, problem, operands)
        # As in a model, the weights are part of the graph.
        weights = {name: arrays.pop(name) for name in list(arrays) if arrays[name].ndim < 2}
        names = _bound(nodes, arrays | results, weights, opset=23)
        yield Spelling(nodes, "run(binding)", names | {"out": operands["out"]})


def to_numpy(result: Any) -> Any:
    return result
