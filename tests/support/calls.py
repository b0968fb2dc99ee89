"""Every public function as a call on two arrays of one shape."""

import pytest

import fastact as fa

ELEMENTWISE = {
    "value": lambda x, g: fa.leaky_relu(x, 0.2),
    "bound": lambda x, g: fa.get("elu", alpha=2)(x),
    "grad": lambda x, g: fa.gelu.grad(x),
    "backward": lambda x, g: fa.gelu.backward(g, x=x),
    "backward from y": lambda x, g: fa.elu.backward(g, y=x),
    "backward of a number": lambda x, g: fa.gelu.backward(0.1, x=x),
    "array parameter": lambda x, g: fa.prelu(x, g),
    "gated": lambda x, g: fa.swiglu(x, g),
    "d_gate": lambda x, g: fa.geglu.backward(g, gate=x, up=g)[0],
    "d_up": lambda x, g: fa.geglu.backward(g, gate=x, up=g)[1],
}
ROWS = {
    "softmax": lambda x, g, **axis: fa.softmax(x, **axis),
    "softmin": lambda x, g, **axis: fa.softmax(x, scale=-0.5, **axis),
    "where": lambda x, g, **axis: fa.softmax(x, where=g > 0, **axis),
    "log_softmax": lambda x, g, **axis: fa.log_softmax(x, **axis),
    "sparsemax": lambda x, g, **axis: fa.sparsemax(x, **axis),
    "hardmax": lambda x, g, **axis: fa.hardmax(x, **axis),
    "rms_norm": lambda x, g, **axis: fa.rms_norm(x, **axis),
    "rms_norm of a sum": lambda x, g, **axis: fa.rms_norm(x, g, residual=g, **axis),
    "softmax backward": lambda x, g, **axis: fa.softmax.backward(g, y=x, scale=2, **axis),
    "log_softmax backward": lambda x, g, **axis: fa.log_softmax.backward(g, y=x, **axis),
    "sparsemax backward": lambda x, g, **axis: fa.sparsemax.backward(g, y=x, **axis),
}
ENTRYWISE = {**ELEMENTWISE, "with params": lambda x, g: fa.prelu.backward_with_params(g, x=x)[0]}
SAME_SHAPE = ENTRYWISE | ROWS


def each(calls):
    return pytest.mark.parametrize("call", calls.values(), ids=calls)
