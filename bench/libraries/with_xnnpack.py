"""XNNPACK, through LiteRT models of a few operations that are built in memory.

Each runs on LiteRT's own buffers, and is invoked beneath its Python wrapper: binding our arrays
would add a microsecond to every call.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from ..case import Case
from ..operands import Operands
from . import Spelling

_SILU = "MUL(x, LOGISTIC(x))"
_FORWARD = {
    "relu": ["RELU(x)"],
    "leaky_relu": ["LEAKY_RELU(x, alpha=0.01)"],
    "prelu": ["LEAKY_RELU(x, alpha=0.25)"],
    "sigmoid": ["LOGISTIC(x)"],
    "tanh": ["TANH(x)"],
    "elu": ["ELU(x)"],
    "celu": ["ELU(x)"],
    "softplus": ["LOG(ADD(EXP(x), 1.0))"],
    "gelu": ["GELU(x, approximate=False)"],
    "gelu_tanh": ["GELU(x, approximate=True)"],
    "silu": [_SILU],
    "swish": [_SILU],
    "mish": ["MUL(x, TANH(LOG(ADD(EXP(x), 1.0))))"],
    "relu6": ["RELU6(x)"],
    "hard_tanh": ["RELU_N1_TO_1(x)"],
    "hard_swish": ["HARD_SWISH(x)"],
    "exponential": ["EXP(x)"],
    "softmax": ["SOFTMAX(x, beta=1.0)"],
    "log_softmax": ["LOG_SOFTMAX(x)"],
}

_threads = 1


def configure(threads: int) -> str:
    global _threads
    _threads = threads
    return f"in LiteRT {version('ai-edge-litert')}"


def _model(formula: str, shape: tuple[int, ...]) -> bytes:
    model, graph = schema.ModelT(), schema.SubGraphT()
    model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
    model.operatorCodes, graph.tensors, graph.operators = [], [], []

    def tensor(constant: float | None = None) -> int:
        new = schema.TensorT(shape=list(shape), name=f"t{len(graph.tensors)}")
        if constant is not None:
            new.shape, new.buffer = [1], len(model.buffers)
            model.buffers.append(schema.BufferT(data=np.float32([constant]).view(np.uint8)))
        graph.tensors.append(new)
        return len(graph.tensors) - 1

    def place(node: Any) -> int:
        if isinstance(node, ast.Name):
            return int(graph.inputs[0])
        if isinstance(node, ast.Constant):
            return tensor(node.value)
        operator = schema.OperatorT(inputs=list(map(place, node.args)), outputs=[tensor()])
        options = f"{node.func.id.title().replace('_', '')}Options"
        if node.keywords or len(node.args) > 1:
            settings = {word.arg: word.value.value for word in node.keywords}
            operator.builtinOptions = getattr(schema, f"{options}T")(**settings)
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        code = getattr(schema.BuiltinOperator, node.func.id)
        operator.opcodeIndex = len(graph.operators)
        model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        graph.operators.append(operator)
        return int(operator.outputs[0])

    graph.inputs = [tensor()]
    graph.outputs = [place(ast.parse(formula, mode="eval").body)]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    if case.dtype != "float32" or case.backward or case.axis != -1 or case.causal_scale:
        return
    for formula in _FORWARD.get(case.name, []):
        interpreter = Interpreter(model_content=_model(formula, case.shape), num_threads=_threads)
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, operands["x"])
        out = interpreter.tensor(interpreter.get_output_details()[0]["index"])()
        names = {"run": interpreter._interpreter.Invoke, "out": out, "owner": interpreter}
        yield Spelling(formula, "run()", names)


def to_numpy(result: Any) -> Any:
    return result
