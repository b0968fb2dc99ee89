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

from ..harness.library import Candidate
from ..harness.operands import Operands
from ..harness.row import Row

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


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    if row.dtype != "float32":
        return
    model = _model(spelling, operands["x"].shape)
    interpreter = Interpreter(model_content=model, num_threads=_threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, operands["x"])
    out = interpreter.tensor(interpreter.get_output_details()[0]["index"])()
    names = {"run": interpreter._interpreter.Invoke, "out": out, "owner": interpreter}
    yield Candidate(spelling, "run()", names)
