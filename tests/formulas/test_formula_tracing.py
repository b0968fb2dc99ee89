"""What tracing accepts and refuses, what it costs, and how its results bind and pickle."""

import copy
import functools
import inspect
import math
import pickle
import sys

import numpy as np
import pytest
from formulas import rotate, snake, telu
from isolation import run_python
from numpy.testing import assert_allclose, assert_array_equal
from probes import pickled

import fastact as fa
from validation.bounds import assert_same_bits
from validation.samples import BF16, normal

X = normal(7)


def test_it_is_an_activation():
    assert isinstance(snake, fa.Activation)
    assert (snake.name, snake.params, snake.accepts_y) == ("snake", {"alpha": 1.0}, False)
    assert str(inspect.signature(snake)) == "(x, alpha=1.0, *, out=None, where=None)"
    assert str(inspect.signature(rotate)) == "(a, b, angle, *, out=None, where=None)"


def test_it_keeps_its_docstring(api):
    @api.activation
    def doubled(x):
        """Twice x."""
        return 2 * x

    assert "Twice x." in doubled.__doc__


def test_get_binds_parameters_by_reference():
    alpha = np.full(7, 0.5, np.float32)
    bound = fa.get(snake, alpha=alpha)
    copied = copy.deepcopy(bound)
    alpha *= 4
    assert fa.get(snake) is snake
    assert_same_bits(bound(X), snake(X, 2))
    assert_same_bits(copied.grad(X), snake.grad(X, 0.5))
    assert_same_bits(fa.get(bound, alpha=3)(X), snake(X, 3))
    assert bound.backward_with_params(X, x=X)[1]["alpha"].shape == (7,)
    assert repr(fa.get(snake, alpha=2)) == "fastact.get(<fastact formula snake>, alpha=2)"
    with pytest.raises(TypeError, match="no parameter 'beta'"):
        fa.get(snake, beta=1)


def test_a_parameter_may_be_named_like_a_gradient(api):
    affine = api.activation(lambda x, a, d_a: a * x + d_a)
    assert affine.backward_with_params(1.0, x=[2.0, 3], a=1, d_a=1)[1] == {"a": 5, "d_a": 2}


def accumulating(x):
    y = x * 2
    y += 1
    y *= x
    return y


SAME_ON_ARRAYS = [
    accumulating,
    functools.partial(lambda x, a: a * x, a=3),
    lambda x: np.where(np.float32(0) < x, np.float64(2) ** x, BF16.type(3)),
    lambda x: np.where(np.True_ & (x > 0), x.clip(max=1), np.clip(x, None, -1)),
    lambda x: np.where(np.where(x > 0, x > 1, x < -1), x, 0) + ((x > 0) + (x > 1)),
    lambda x: np.where(fa.relu(x), 1, 2),
    lambda x: fa.leaky_relu(x, 0.3) + fa.get("elu", alpha=2)(x) + fa.swish(x, x),
    lambda x: fa.hard_tanh(x, 2, abs(x) + 2) + fa.gelu.backward(x, x=x) + fa.swiglu(x, x),
    lambda x: telu(x) + snake.grad(x, 2) + fa.get(snake, alpha=3).backward(x, x=x),
    lambda x: sum(rotate(x, 1, x * x)),
    lambda x: x * X + X * x + [1, 2, 3, 4, 5, 6, 7],
    lambda x: fa.prelu(x, X) + fa.get(snake, alpha=X)(x),
    lambda x, a=None: x if a is None else a * x,
    lambda x: np.exp(y := x * 2, out=y) + fa.gelu(z := x.copy(), out=z) + y + z,
]


@pytest.mark.parametrize("function", SAME_ON_ARRAYS)
def test_a_function_means_what_it_does_on_arrays(api, function):
    assert_allclose(api.activation(function)(X), function(X), rtol=1e-5)


REFUSED = [
    (lambda x: x if x > 0 else 0, TypeError, "np.where"),
    (lambda x: max(x, 0), TypeError, "np.maximum"),
    (lambda x: 0 < x < 1, TypeError, "&"),
    (lambda x: x & 1, TypeError, "take conditions"),
    (lambda x: x * 1j, TypeError, "not complex"),
    (lambda x: x * np.complex64(1), TypeError, "not complex64"),
    (lambda x: np.arccosh(x), TypeError, "arccosh; .* docs/formulas.md"),
    (lambda x: x // 2, TypeError, "floor_divide"),
    (lambda x: np.emath.sqrt(x), TypeError, "math.sqrt"),
    (lambda x: np.cumsum(x), TypeError, "cumsum"),
    (lambda x: np.multiply.reduce(x), TypeError, "multiply.reduce"),
    (lambda x: x.argmax(), TypeError, ".argmax"),
    (lambda x: x[x > 0], TypeError, "np.where"),
    (lambda x: x[x > 0] + x, TypeError, "np.where"),
    (lambda x: np.where(x > 0)[0], TypeError, "without two values"),
    (lambda x: np.exp(x, where=x > 0), TypeError, "no out="),
    (lambda x: x[0], TypeError, "indexing"),
    (lambda x: round(x), TypeError, r"round\(\)"),
    (lambda x: math.exp(x), TypeError, "math module"),
    (lambda x: np.exp(x, out=x), TypeError, "out="),
    (lambda x: np.clip(x, 0, 1, dtype=float), TypeError, "dtype="),
    (lambda x: fa.gelu(x, out=x), TypeError, "out="),
    (lambda x: fa.sparsemax(x), TypeError, "fastact.sparsemax"),
    (lambda x: fa.glu(x), TypeError, "fastact.glu"),
    (lambda x: fa.elu.backward(x, y=x, alpha=-1), ValueError, "pass x="),
    (lambda x: snake.backward_with_params(x, x=x), TypeError, "sums its gradients"),
    (lambda x: fa.softplus(x, 0), ValueError, "beta is 0"),
    (lambda x: fa.hard_tanh(x, 2, 1), ValueError, "must not exceed"),
    (lambda x: None, ValueError, "must return"),
    (lambda x: (x,), ValueError, "tuple of 2 to 8"),
    (lambda x: (x,) * 9, ValueError, "tuple of 2 to 8"),
    (lambda x: [x, x], TypeError, "must be a tuple"),
    (lambda: 1, ValueError, "from 1 to 20"),
    (lambda *x: 1, TypeError, "name each"),
    (lambda x, out: x, ValueError, "'out'"),
    ("gelu", TypeError, "not str"),
]


@pytest.mark.parametrize("decorator", [fa.activation, fa.fuse])
@pytest.mark.parametrize(("function", "kind", "cause"), REFUSED)
def test_tracing_refuses_by_name(decorator, function, kind, cause):
    with pytest.raises(kind, match=cause):
        decorator(function)


def test_other_refusals():
    for function, cause in [
        (lambda x: x.astype(int), "np.trunc"),
        (lambda x: x.astype(complex), "complex128"),
        (lambda x: np.asfortranarray(x), "converts its argument"),
    ]:
        with pytest.raises(TypeError, match=cause):
            fa.activation(function)(X)
    with pytest.raises(ValueError, match=r"use fastact\.fuse"):
        fa.activation(lambda x: (x, x))
    with pytest.raises(ValueError, match="'g'"):
        fa.activation(lambda x, g: x)
    series = pytest.importorskip("pandas").Series([1.0])
    with pytest.raises(TypeError, match="outside Series"):
        fa.activation(lambda x: series * x)(X)


# ---- Size ----


def deep(steps):
    return lambda x, a=0.5: functools.reduce(lambda y, _: np.sin(y) + a, range(steps // 2), x)


def wide(steps):
    """Every term is still needed when the last has been computed."""

    def formula(x, a=0.5):
        terms = [np.exp(x * (k / steps)) for k in range(steps // 5)]
        total = sum(terms) + a
        return sum(term / total for term in terms)

    return formula


def branching(steps):
    def formula(x, a=0.5):
        for k in range(steps // 5):
            x = np.where(x > k, np.exp(x), x * np.cos(a))
        return x

    return formula


def test_the_limit_on_steps():
    longest = fa.activation(deep(10_000))
    assert_allclose(longest(X.astype(float)), deep(10_000)(X.astype(float)), rtol=1e-12)
    assert_same_bits(fa.activation(lambda x: longest(x))(X), longest(X))
    for function in (lambda x: -deep(10_000)(x), lambda x: -longest(x), deep(10**12)):
        with pytest.raises(ValueError, match="more than 10,000 steps"):
            fa.activation(function)


def lines_run(formula):
    """In tracing it, deriving it and planning each, with hoisting."""
    x, lines = np.zeros(2048), 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        made = fa.activation(formula)
        made(x), made.backward_with_params(x, x=x)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("shape", [deep, wide, branching])
def test_work_grows_in_step_with_the_formula(shape):
    assert lines_run(shape(900)) < 3.1 * lines_run(shape(300))


# ---- Pickles ----


@pytest.mark.parametrize("clone", [pickled, copy.copy, copy.deepcopy])
def test_a_modules_function_goes_by_name(clone):
    assert clone(snake) is snake and clone(rotate) is rotate
    assert clone(snake.grad) is snake.grad
    assert_same_bits(
        clone(fa.get(snake, alpha=2).backward)(X, x=X), snake.backward(X, x=X, alpha=2)
    )
    assert b"sin" not in pickle.dumps(snake)


@pytest.mark.parametrize("clone", [pickled, copy.copy, copy.deepcopy])
def test_a_lambda_goes_by_value(api, clone):
    one = api.activation(lambda x, a, *, b=X: np.where(x > a, -0.0, b * np.inf))
    two = api.fuse(lambda a, b=2.0: (snake.grad(a), fa.gelu(a) / b))
    assert_same_bits(clone(one)(X, 0), one(X, 0))
    assert_same_bits(clone(api.get(one, a=0.5))(X), one(X, 0.5))
    assert_same_bits(clone(two)(X), two(X))
    gradient = clone(two.backward)((None, X), a=X)["b"]
    assert gradient == two.backward((None, X), a=X)["b"]


def test_a_scripts_function_is_not_mistaken_for_its_successor(monkeypatch):
    def define(decorator, default):
        def scaled(x, a=default):
            return a * x

        scaled.__module__, scaled.__qualname__ = "__main__", "scaled"
        made = decorator(scaled)
        monkeypatch.setattr(sys.modules["__main__"], "scaled", made, raising=False)
        return made

    ones = np.ones(7)
    first = define(fa.activation, ones)
    stored = pickle.dumps(first)
    assert pickle.loads(stored) is first
    for successor in [
        (fa.activation, ones + 1e-12),
        (fa.fuse, ones),
        (fa.reference.activation, ones),
    ]:
        later = define(*successor)
        assert pickle.loads(stored) is not later
        assert_array_equal(pickle.loads(stored).grad(ones), ones)


SCRIPT = """
import sys
import dask.array as da, numpy as np, fastact as fa
from cluster import local_client

@fa.activation
def snake(x, alpha=1.0):
    return x + np.sin(alpha * x) ** 2 / alpha

@fa.fuse
def pair(a, b):
    return snake(a) * b, a - b

x = np.linspace(-3, 3, 40).reshape(4, 10)
lazy = da.from_array(x, (2, 5))
with local_client({folder!r}) as client:
    assert not client.submit(lambda: hasattr(sys.modules["__main__"], "snake")).result()
    for call in (
        fa.get(snake, alpha=2),
        lambda x: snake.backward_with_params(x, x=x)[1]["alpha"],
        lambda x: pair(x, 3)[0],
        lambda x: pair.backward((x, None), a=x, b=x[0])["b"],
    ):
        np.testing.assert_allclose(call(lazy).compute(), call(x), rtol=1e-13, atol=1e-13)
    print(client.submit(snake, 0.0).result())
"""


def test_a_scripts_functions_reach_a_clusters_workers(tmp_path):
    pytest.importorskip("distributed")
    assert run_python(SCRIPT.format(folder=str(tmp_path))).stdout == "0.0\n"
