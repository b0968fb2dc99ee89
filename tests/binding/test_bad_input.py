"""Bad input raises an error that names its cause, before a byte is written."""

import re

import numpy as np
import pytest
from layouts import contiguous
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import fastact
from fastact._functions.activations import ACTIVATIONS, DESCRIPTIONS
from fastact._functions.vocabulary import FINITE, INVERTIBLE, NON_NEGATIVE, NUMBER
from validation.samples import F16, F32, FROM_Y, LEARNABLE, forms, normal

X = contiguous(normal((4, 6)))
LABELS = np.array([0, 5, 2, 3])

# Each way to write a result of X's shape.
CALLS = {
    "value": lambda fa, x, out: fa.gelu(x, out=out),
    "grad": lambda fa, x, out: fa.gelu.grad(x, out=out),
    "backward, x": lambda fa, x, out: fa.gelu.backward(X, x=x, out=out),
    "backward, y": lambda fa, x, out: fa.tanh.backward(X, y=x, out=out),
    "backward, g": lambda fa, x, out: fa.gelu.backward(x, x=X, out=out),
    "with params": lambda fa, x, out: fa.prelu.backward_with_params(X, x=x, out=out),
    "gated, gate": lambda fa, x, out: fa.swiglu(x, X, out=out),
    "gated, up": lambda fa, x, out: fa.swiglu(X, x, out=out),
    "gated backward": lambda fa, x, out: fa.swiglu.backward(x, gate=X, up=X, out=(out, X.copy())),
    "glu": lambda fa, x, out: fa.glu(np.hstack([x, x]), out=out),
    "glu backward": lambda fa, x, out: fa.glu.backward(X[:, :3], x=x, out=out),
    "softmax": lambda fa, x, out: fa.softmax(x, out=out),
    "softmax backward": lambda fa, x, out: fa.softmax.backward(X, y=x, out=out),
    "log_softmax": lambda fa, x, out: fa.log_softmax(x, out=out),
    "sparsemax": lambda fa, x, out: fa.sparsemax(x, out=out),
    "sparsemax backward": lambda fa, x, out: fa.sparsemax.backward(x, y=X, out=out),
    "hardmax": lambda fa, x, out: fa.hardmax(x, out=out),
    "loss": lambda fa, x, out: fa.softmax_cross_entropy(x, LABELS, grad_out=out),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def sevens(shape=X.shape, dtype=F32):
    return contiguous(np.full(shape, 7, dtype))


def refuses(error, match, call, out=None):
    out = sevens() if out is None else out
    with pytest.raises(error, match=match):
        call(out)
    assert_array_equal(out, 7)


WIDER = [np.longdouble] if np.dtype(np.longdouble).itemsize > 8 else []


@pytest.mark.skipif(bool(WIDER), reason="long double is wider than float64 here")
def test_a_long_double_that_is_a_double_is_taken():
    x = X.astype(np.float64)
    for function in (fastact.gelu, fastact.softmax, fastact.activation(lambda x: x * np.tanh(x))):
        assert_array_equal(function(x.astype(np.longdouble)), function(x), strict=True)


@each_call
@pytest.mark.parametrize("kind", [np.complex64, *WIDER, "U3", "S3", object, "m8[s]"])
def test_an_unsupported_dtype(api, call, kind):
    x = np.ones(X.shape, int).astype(kind)
    refuses(TypeError, re.escape(str(x.dtype)), lambda out: call(api, x, out))


@pytest.mark.parametrize("x", [1j, "1.5", None, [1, "a"], [1j]], ids=repr)
def test_an_unsupported_python_object(api, x):
    with pytest.raises(TypeError):
        api.relu(x)


def test_what_is_no_array_is_named():
    refuses(TypeError, "min_val .* not NoneType", lambda out: fastact.hard_tanh(X, None, out=out))
    refuses(TypeError, "g .* not dict", lambda out: fastact.relu.backward({}, x=X, out=out))
    refuses(ValueError, "read where", lambda out: fastact.softmax(X, where=[[1], []], out=out))
    refuses(TypeError, "a tuple", lambda out: fastact.softmax(X, [0, 1], out=out))


@pytest.mark.parametrize(("dtype", "g"), [(F16, 65536), (F16, -1e5), (F32, 1e39)], ids=str)
def test_a_python_number_that_overflows_the_dtype(api, dtype, g):
    x = X.astype(dtype)
    for call in (
        lambda out: api.sigmoid.backward(g, x=x, out=out),
        lambda out: api.softmax.backward(g, y=x, out=out),
        lambda out: api.glu.backward(g, x=x, out=out),
        lambda out: api.swiglu.backward(g, gate=x, up=x, out=(out, None)),
    ):
        refuses(ValueError, f"g is .* overflows {dtype}", call)
    assert api.sigmoid.backward(np.float64(g), x=dtype.type(0)) == g / 4
    assert api.sigmoid.backward(np.inf, x=dtype.type(0)) == np.inf


def read_only():
    out = sevens()
    out.flags.writeable = False
    return out


BAD_OUTS = {
    "list": (TypeError, lambda: sevens().tolist()),
    "scalar": (TypeError, lambda: np.float32(7)),
    "integer": (TypeError, lambda: sevens(dtype=np.int32)),
    "complex": (TypeError, lambda: sevens(dtype=np.complex64)),
    "read-only": (ValueError, read_only),
    "short": (ValueError, lambda: sevens((4, 5))),
    "transposed": (ValueError, lambda: sevens((6, 4))),
    "flat": (ValueError, lambda: sevens(24)),
    "extra axis": (ValueError, lambda: sevens((1, 4, 6))),
    "zero stride": (ValueError, lambda: as_strided(sevens(6), (4, 6), (0, 4))),
}


@each_call
@pytest.mark.parametrize(("error", "make"), BAD_OUTS.values(), ids=BAD_OUTS)
def test_a_bad_out(api, call, error, make):
    refuses(error, "out", lambda out: call(api, X, out), make())


@pytest.mark.parametrize(("error", "make"), BAD_OUTS.values(), ids=BAD_OUTS)
def test_a_bad_second_out_leaves_the_first_unwritten(api, error, make):
    refuses(error, "out", lambda out: api.swiglu.backward(X, gate=X, up=X, out=(out, make())))


def test_gated_backward_needs_a_pair(api):
    for wrap in (lambda out: out, lambda out: (out,), lambda out: (out, out, out)):
        with pytest.raises((TypeError, ValueError), match="pair"):
            api.swiglu.backward(X, gate=X, up=X, out=wrap(sevens()))


def test_gated_backward_needs_separate_outs(api):
    refuses(ValueError, "overlap", lambda a: api.swiglu.backward(X, gate=X, up=X, out=(a, a[::-1])))


def test_a_zero_stride_that_repeats_nothing_is_fine(api):
    out = as_strided(sevens(6), (1, 6), (0, 4))
    assert_array_equal(api.identity(X[:1], out=out), X[:1])


OUTSIDE = {
    NUMBER: [np.nan],
    FINITE: [np.nan, np.inf, -np.inf, 1e39],  # the last is infinite in float32
    INVERTIBLE: [np.nan, np.inf, 0.0, -0.0, 1e-40, 1e-50],  # too small for float32
    NON_NEGATIVE: [np.nan, np.inf, -1e-30],
}


@pytest.mark.parametrize(
    ("name", "key", "bad"),
    [("softplus", "beta", bad) for bad in (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40)]
    + [("prelu", "alpha", -np.inf), ("step", "threshold", np.nan), ("squareplus", "b", -1e-40)],
)
def test_a_bad_value_anywhere_in_a_long_float32_parameter(api, name, key, bad):
    x = np.ones(135, np.float32)
    for place in range(len(x)):
        values = x.copy()
        values[place] = bad
        with pytest.raises(ValueError, match=key):
            api.get(name)(x, **{key: values})


@pytest.mark.parametrize(
    ("name", "parameter"),
    [(name, parameter) for name in ACTIVATIONS for parameter in DESCRIPTIONS[name].parameters],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_bad_parameter(api, name, parameter):
    key, default, domain = parameter.name, parameter.default, parameter.domain
    bad = [(ValueError, value) for value in OUTSIDE[domain]]
    bad += [(ValueError, np.array([default] * 5 + [value])) for value in OUTSIDE[domain]]
    bad += [(ValueError, np.full(shape, default)) for shape in [(4,), (0,), (2, 4, 6), (1, 1, 1)]]
    bad += [(TypeError, value) for value in ("0.5", 1j, np.full(6, 1j))]
    for function in forms(api.get(name)).values():
        for error, value in bad:
            out = sevens()
            with pytest.raises(error, match=key):
                function(X, X, out=out, **{key: value})
            assert_array_equal(out, 7)
    with pytest.raises(ValueError, match=key):
        api.get(name, **{key: np.nan})


@pytest.mark.parametrize("low", [2.0, np.array([0, 0, 0, 0, 0, 2.0])], ids=["number", "array"])
def test_limits_in_the_wrong_order(api, low):
    refuses(ValueError, "min_val", lambda out: api.hard_tanh(X, low, 1.0, out=out))


def test_arguments_that_do_not_fit_the_signature(api):
    refuses(TypeError, "slop", lambda out: api.linear(X, slop=2, out=out))
    refuses(TypeError, "alpha", lambda out: api.relu.backward(X, x=X, alpha=2, out=out))
    refuses(TypeError, "alpha", lambda out: api.elu(X, 2, alpha=2, out=out))
    refuses(TypeError, "beta", lambda out: api.get("elu", beta=2))
    refuses(TypeError, None, lambda out: api.relu(X, out))
    refuses(TypeError, None, lambda out: api.elu(X, 1.0, out))


def test_backward_takes_one_of_x_and_y_by_keyword(api):
    refuses(TypeError, "x=", lambda out: api.tanh.backward(X, out=out))
    refuses(TypeError, "x=", lambda out: api.tanh.backward(X, x=X, y=X, out=out))
    refuses(TypeError, None, lambda out: api.tanh.backward(X, X, out=out))
    refuses(TypeError, None, lambda out: api.softmax.backward(X, X, out=out))


@pytest.mark.parametrize(
    ("name", "params"),
    [(name, {}) for name in ACTIVATIONS if name not in FROM_Y]
    + [("leaky_relu", {"negative_slope": -0.1}), ("elu", {"alpha": np.linspace(1, -1, 6)})],
)
def test_an_output_that_does_not_determine_the_derivative(api, name, params):
    assert api.get(name, **params).accepts_y is False
    refuses(ValueError, name, lambda out: api.get(name).backward(X, y=X, out=out, **params))
    refuses(ValueError, name, lambda out: api.get(name, **params).backward(X, y=X, out=out))


@pytest.mark.parametrize("name", [name for name in ACTIVATIONS if name not in LEARNABLE])
def test_nothing_to_learn(api, name):
    refuses(
        (TypeError, AttributeError),
        None,
        lambda out: api.get(name).backward_with_params(X, x=X, out=out),
    )


@pytest.mark.parametrize("shape", [(4,), (3, 6), (2, 4, 6), (0,)])
def test_operands_that_do_not_broadcast(api, shape):
    g = np.ones(shape, F32)
    refuses(ValueError, "shape", lambda out: api.relu.backward(g, x=X, out=out))
    refuses(ValueError, "shape", lambda out: api.prelu.backward_with_params(g, x=X, out=out))
    refuses(ValueError, "shape", lambda out: api.softmax.backward(g, y=X, out=out))
    refuses(ValueError, "shape", lambda out: api.glu.backward(g, x=X, out=out))
    refuses(ValueError, "where", lambda out: api.softmax(X, where=g > 0, out=out))
    refuses(ValueError, "where", lambda out: api.logsumexp(X, where=g > 0))


def test_gate_and_up_do_not_broadcast(api):
    refuses(ValueError, "shape", lambda out: api.swiglu(X, X[0], out=out))
    refuses(ValueError, "shape", lambda out: api.swiglu(X[0], X, out=out))
    refuses(ValueError, "shape", lambda out: api.swiglu.backward(X, gate=X, up=X[:1]))


def test_glu_of_an_odd_length(api):
    refuses(ValueError, "even", lambda out: api.glu(X[:, :5], out=out), sevens((4, 2)))


@pytest.mark.parametrize(("error", "axis"), [(ValueError, 2), (ValueError, -3), (TypeError, 1.0)])
def test_a_bad_axis(api, error, axis):
    match = "axis" if error is ValueError else None
    for function in (api.softmax, api.log_softmax, api.sparsemax):
        refuses(error, match, lambda out, f=function: f.backward(X, y=X, axis=axis, out=out))
    for function in (api.softmax, api.log_softmax, api.sparsemax, api.hardmax, api.glu):
        refuses(error, match, lambda out, f=function: f(X, axis, out=out))
    refuses(error, match, lambda out: api.logsumexp(X, axis))
    refuses(error, match, lambda out: api.softmax_cross_entropy(X, LABELS, axis=axis, grad_out=out))


@pytest.mark.parametrize("axis", [(0, 0), (1, -1), (0, 2)])
def test_a_bad_tuple_of_axes(api, axis):
    refuses(ValueError, "axis", lambda out: api.softmax(X, axis, out=out))
    refuses(ValueError, "axis", lambda out: api.logsumexp(X, axis))


@pytest.mark.parametrize(
    "where", [np.zeros(6, F32), 1.0, [0.0] * 6], ids=["array", "number", "list"]
)
def test_a_floating_mask(api, where):
    refuses(TypeError, "where", lambda out: api.softmax(X, where=where, out=out))
    refuses(TypeError, "where", lambda out: api.logsumexp(X, where=where))


def test_causal_without_queries_and_keys(api):
    refuses(ValueError, "causal", lambda out: api.softmax(X[0], causal=True, out=out[0]))
    for axis in (0, None, (0, 1)):
        refuses(ValueError, "causal", lambda out, a=axis: api.softmax(X, a, causal=True, out=out))


@pytest.mark.parametrize("scale", [np.nan, np.inf, -np.inf])
def test_a_scale_that_is_not_finite(api, scale):
    refuses(ValueError, "scale", lambda out: api.softmax(X, scale=scale, out=out))
    refuses(ValueError, "scale", lambda out: api.log_softmax.backward(X, y=X, scale=scale, out=out))


@pytest.mark.parametrize(
    ("error", "labels"),
    [
        (ValueError, [0, 1, 2, 6]),
        (ValueError, [0, 1, 2, -1]),
        (ValueError, np.array([0, 1, 2, 2**32])),
        (ValueError, np.array([0, 1, 2, 2**64 - 100], np.uint64)),  # not ignore_index, wrapped
        (ValueError, [0, 1, 2]),
        (ValueError, [[0], [1], [2], [3]]),
        (TypeError, [0.0, 1.0, 2.0, 3.0]),
        (TypeError, ["0", "1", "2", "3"]),
    ],
)
def test_bad_labels(api, error, labels):
    refuses(
        error,
        "label",
        lambda out: api.softmax_cross_entropy(X, labels, ignore_index=-100, grad_out=out),
    )


def test_an_ignore_index_that_is_no_integer(api):
    loss = api.softmax_cross_entropy
    refuses(TypeError, "integer", lambda out: loss(X, LABELS, ignore_index="pad", grad_out=out))
