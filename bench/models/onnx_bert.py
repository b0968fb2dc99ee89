"""The embeddings example's graph and weights, run by ONNX Runtime with all of its optimisations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from examples.embeddings import TABLES, Bert
from examples.fused import Array


def compile_bert(model: Bert, sentences: list[list[int]], threads: int) -> Callable[[], Array]:
    """A function that embeds these sentences, which have one length."""
    ids, weights, nodes, constants = np.array(sentences, np.int64), model.weights, [], []

    def node(kind: str, *inputs: str | Array, results: int = 1, **attributes: Any) -> Any:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, f"constant{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        outputs = [f"value{len(nodes)}.{n}" for n in range(results)]
        nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs if results > 1 else outputs[0]

    def linear(name: str, x: str) -> str:
        return node("Add", node("MatMul", x, weights[f"{name}.weight"]), weights[f"{name}.bias"])

    def add_norm(name: str, x: str, other: str | Array) -> str:
        parameters = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return node("LayerNormalization", node("Add", x, other), *parameters, epsilon=model.eps)

    def heads(x: str, *order: int) -> str:
        x = node("Reshape", x, np.array([0, 0, model.heads, -1], np.int64))
        return node("Transpose", x, perm=order)

    words, positions, types = (weights[name] for name in TABLES)
    x = node("Gather", words, "ids")
    x = add_norm("embeddings.LayerNorm", x, positions[: ids.shape[1]] + types[0])
    for block in model.blocks:
        q, k, v = node("Split", linear(f"{block}.qkv", x), results=3, axis=2, num_outputs=3)
        scores = node("MatMul", heads(q, 0, 2, 1, 3), heads(k, 0, 2, 3, 1))
        scores = node("Softmax", node("Add", scores, "mask"))
        mixed = node("Transpose", node("MatMul", scores, heads(v, 0, 2, 1, 3)), perm=(0, 2, 1, 3))
        mixed = node("Reshape", mixed, np.array([0, 0, -1], np.int64))
        update = linear(f"{block}.attention.output.dense", mixed)
        x = add_norm(f"{block}.attention.output.LayerNorm", update, x)
        hidden = linear(f"{block}.intermediate.dense", x)
        # The runtime fuses exporters' spelling of GELU with the bias before it.
        if model.activation == "bias_gelu":
            root, one, half = (np.array(value, np.float32) for value in (2**0.5, 1, 0.5))
            gate = node("Add", node("Erf", node("Div", hidden, root)), one)
            hidden = node("Mul", node("Mul", hidden, gate), half)
        else:
            hidden = node("Gelu", hidden, approximate="tanh")
        x = add_norm(f"{block}.output.LayerNorm", linear(f"{block}.output.dense", hidden), x)
    pooled = node("ReduceSum", x, np.array([1], np.int64), keepdims=0)
    vectors = node("LpNormalization", pooled, axis=1)

    feed = {"ids": ids, "mask": np.zeros((len(ids), 1, 1, ids.shape[1]), np.float32)}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feed.items()
    ]
    output = helper.make_tensor_value_info(vectors, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "bert", inputs, [output], constants)
    file = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        file.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda: session.run(None, feed)[0]
