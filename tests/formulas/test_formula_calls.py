"""Traced functions follow the rules of the built-in ones: layouts, dtypes, overlap, containers."""

import itertools

import numpy as np
import pytest
from formulas import DIFFERENTIABLE, RandomFormula, lstm_cell, rotate, snake, telu
from hypothesis import given
from hypothesis import strategies as st
from layouts import (
    arrays,
    broadcasting_to,
    clean,
    contiguous,
    dtypes,
    overlapping,
    shapes,
    surroundings,
)
from marks import each_dtype, each_half_type, each_precision
from numpy.testing import assert_allclose, assert_array_equal

import fastact as fa
from validation.bounds import assert_same_bits
from validation.samples import BF16, normal

F16, F32, F64 = np.float16, np.float32, np.float64


@fa.fuse
def product(a, b):
    return a * b


def assert_all_same(got, expected, note=""):
    for ours, theirs in zip(got, expected, strict=True):
        assert_same_bits(ours, theirs, note)


# ---- Layouts ----


@given(st.data(), shapes(), dtypes)
def test_layouts_and_broadcasting_keep_the_bits(isa, data, shape, dtype):
    inputs = [data.draw(arrays(data.draw(broadcasting_to(shape)), dtype)) for _ in range(2)]
    inputs.insert(data.draw(st.integers(0, 2)), data.draw(arrays(shape, dtype)))
    outs = tuple(data.draw(arrays(shape, dtype, writable=True)) for _ in range(2))
    before = [*map(surroundings, outs)]
    expected = rotate(*(clean(np.broadcast_to(each, shape)) for each in inputs))
    assert_all_same(rotate(*inputs), expected)
    rotate(*inputs, out=outs)
    assert_all_same(map(clean, outs), expected)
    assert [*map(surroundings, outs)] == before


@each_dtype
def test_tails_of_every_length(isa, dtype):
    x, g = normal((2, 260), dtype)
    y, dx = telu(x), snake.backward(g, x=x, alpha=g)
    for n in range(260):
        part, other = contiguous(x[:n]), contiguous(g[:n])
        assert_same_bits(telu(part), y[:n])
        assert_same_bits(snake.backward(other, x=part, alpha=other, out=part), dx[:n])


@given(st.data(), shapes(), st.sampled_from([np.dtype(F32), np.dtype(F64)]))
def test_gradients_are_summed_to_each_inputs_shape(isa, data, shape, dtype):
    named = {"a": data.draw(arrays(shape, dtype))}
    for name in ("b", "angle"):
        named[name] = data.draw(arrays(data.draw(broadcasting_to(shape)), dtype))
    g = tuple(data.draw(arrays(shape, dtype)) for _ in range(2))
    whole = {name: np.broadcast_to(each, shape) for name, each in named.items()}
    terms = rotate.backward(g, **whole)
    for name, gradient in rotate.backward(g, **named).items():
        own = named[name].shape
        padded = (1,) * (len(shape) - len(own)) + own
        axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
        assert (gradient.shape, gradient.dtype) == (own, dtype)
        size = np.sum(abs(terms[name]), axes, F64).reshape(own)
        error = abs(gradient - np.sum(terms[name], axes, F64).reshape(own))
        assert np.all(error <= 8 * np.finfo(dtype).eps * size)


@each_precision
def test_hoisting_keeps_the_bits(isa, dtype):
    """Only the large call works on its parameters beforehand."""
    x, parameters = normal((40, 53), dtype), abs(normal((2, 53), dtype, seed=1))
    formulas = [lambda a, b, c: (a + b * c, b * c - np.exp(b) * a), lambda a, b, c: (b, b / c)]
    for formula in formulas + [RandomFormula(seed, DIFFERENTIABLE) for seed in range(60)]:
        fused = fa.fuse(formula)
        for b, c in [parameters, (parameters[0], dtype.type(0.7)), dtype.type([0.3, 1.7])]:
            assert_all_same([y[:3] for y in fused(x, b, c)], fused(x[:3], b, c), repr(formula))
            large, small = (fused.backward((a, a), a=a, b=b, c=c, wrt="a")["a"] for a in (x, x[:3]))
            assert_same_bits(large[:3], small, repr(formula))


def test_more_could_be_hoisted_than_there_is_room_for():
    many = fa.activation(lambda x, a: sum(np.sin(a + k) * x for k in range(100)))
    x = normal((64, 64))
    assert_same_bits(many(x, x[0])[:2], many(x[:2], x[0]))


# ---- Dtypes ----

KINDS = [F16, F32, F64, bool, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint64]


def test_fused_arguments_promote_as_in_numpy(api):
    fused = api.fuse(lambda a, b: a * b)
    for first, second in itertools.product(KINDS, repeat=2):
        a, b = np.array([1, 3], first), np.array([2, 1], second)
        promoted = np.result_type(a, b)
        assert_same_bits(fused(a, b), (a * b).astype(promoted if promoted.kind == "f" else F64))
    for dtype in (F16, BF16, F32):
        assert fused(2.5, np.ones(2, dtype)).dtype == fused(np.ones(2, dtype), 2).dtype == dtype
    assert fused(np.ones(2, F16), np.ones(2, BF16)).dtype == F32
    assert fused(np.ones(2, F32), F64(2)).dtype == F64
    assert type(fused(2, 3)) is F64


@each_dtype
def test_a_parameter_never_changes_the_dtype(dtype):
    x = normal(5, dtype)
    for alpha in (2, F64(2), np.full(5, 2.0), [2] * 5):
        assert_same_bits(snake(x, alpha), snake(x, 2.0))
    assert snake(x).dtype == dtype


@each_half_type
def test_16_bit_results_are_rounded_once(isa, dtype):
    inputs = normal((5, 1000), dtype)
    expected = lstm_cell(*inputs.astype(F32))
    assert_all_same(lstm_cell(*inputs), [each.astype(dtype) for each in expected])
    x, g = inputs[:2]
    wide = snake.backward(g.astype(F32), x=x.astype(F32), alpha=0.1)
    assert_same_bits(snake.backward(g, x=x, alpha=0.1), wide.astype(dtype))
    assert fa.activation(lambda x: x * x / 1024)(np.array(1024, dtype)) == 1024


def test_a_summed_gradient_is_at_least_float32(api):
    a = np.full((400, 2), 200, F16)
    gradients = api.fuse(lambda a, b: a * b).backward(1.0, a=a, b=a[0])
    assert_same_bits(gradients["a"], a)
    assert_same_bits(gradients["b"], np.full(2, 80_000, F32))
    scaled = api.activation(lambda x, a: x * a)
    for alpha, dtype in [(2.0, F32), (a[0], F32), (np.ones((1, 2)), F64)]:
        gradient = scaled.backward_with_params(1.0, x=a, a=alpha)[1]["a"]
        assert (gradient.shape, gradient.dtype) == (np.shape(alpha), dtype)


# ---- Overlap ----

ALIASED = [
    lambda a, b, c: (b, a),
    lambda a, b, c: (a, a),
    lambda a, b, c: (np.exp(a), b),
    lambda a, b, c: (a + 1, np.tanh(b * c) * a),
    lambda a, b, c: (2.0, a - c),
    lambda a, b, c: (a * b, a * b),
    *(RandomFormula(seed, DIFFERENTIABLE) for seed in range(12)),
]


@pytest.mark.parametrize("dtype", [F32, F16])
def test_each_result_comes_from_the_inputs_as_they_were(api, dtype):
    original = normal((5, 150), np.dtype(dtype))
    for fused in map(api.fuse, ALIASED):
        for taken in [(0, 1, 2), (0, 0, 1)]:
            expected = fused(*original[list(taken)])
            for targets in itertools.permutations(range(4), 2):
                memory = original.copy()
                rows = list(memory)
                fused(*(rows[k] for k in taken), out=tuple(memory[k] for k in targets))
                wanted = original.copy()
                wanted[list(targets)] = expected
                assert_same_bits(memory, wanted)


def test_gradients_may_overwrite_any_input(isa):
    original = normal((5, 150))

    def backward(rows, out=None):
        return rotate.backward((rows[3], rows[4]), a=rows[0], b=rows[1], angle=rows[2], out=out)

    expected = backward(original)
    for targets in itertools.permutations(range(5), 3):
        rows = list(original.copy())
        out = {name: rows[k] for name, k in zip(expected, targets, strict=True)}
        gradients = backward(rows, out)
        assert all(gradients[name] is out[name] for name in out)
        assert_all_same(gradients.values(), expected.values())


@given(st.data(), shapes(min_dims=1, empty=False), dtypes)
def test_partial_overlap(data, shape, dtype):
    a, b, out = data.draw(overlapping(shape, dtype, 3))
    expected = rotate(clean(a), clean(b), clean(a[:1]))
    results = rotate(a, b, a[:1], out=(None, out))
    assert_all_same(map(clean, results), expected)


def test_a_summed_gradient_may_overwrite_its_input():
    a, b = normal((70, 64)), normal(64, seed=1)
    expected = product.backward(a, a=a, b=b)
    product.backward(a, a=a, b=b, out={"a": a, "b": b})
    assert_all_same((a, b), expected.values())


def test_a_cell_on_the_columns_of_one_array():
    gates, c, h = normal((9, 4 * 33)), normal((9, 33), seed=1), np.empty((9, 33), F32)
    i, f, u, o = np.split(gates.astype(F64), 4, axis=1)
    expected = c / (1 + np.exp(-f)) + np.tanh(u) / (1 + np.exp(-i))
    lstm_cell(*np.split(gates, 4, axis=1), c, out=(h, c))
    assert_allclose([h, c], [np.tanh(expected) / (1 + np.exp(-o)), expected], atol=1e-6)


# ---- Choosing gradients ----


def test_wrt_and_none(api):
    pair = api.fuse(lambda a, g, c=2.0: (a * g, a + c))
    a, g = normal((2, 5))
    assert list(pair.backward((a, a), a=a, g=g)) == ["a", "g", "c"]
    assert list(pair.backward((a, a), a=a, g=g, wrt=["c", "a"])) == ["c", "a"]
    assert_all_same(pair.backward((1.0, None), a=a, g=g, wrt=("a", "g")).values(), (g, a))
    assert_array_equal(pair.backward((None, a), a=a, g=g, wrt="g")["g"], np.zeros(5))
    assert_same_bits(api.fuse(lambda g: 2 * g).backward(a, g=g)["g"], 2 * a)


X = np.ones(4, F32)
MISTAKES = [
    (lambda out: rotate(X, X[:3], 1, out=(out, None)), ValueError, r"b has shape \(3,\)"),
    (lambda out: rotate(X, None, 1, out=(out, None)), TypeError, "b must be a number"),
    (lambda out: rotate(X, X, out=(out, None)), TypeError, "for angle"),
    (lambda out: rotate(X, X, 1, out=out), TypeError, "a pair of arrays"),
    (lambda out: rotate(X, X, 1, out=(out, out)), ValueError, "overlap"),
    (lambda out: rotate(X, X, 1, out=(out, np.ones(3))), ValueError, r"out\[1\] has shape"),
    (lambda out: rotate(X, X, 1e39, out=(out, None)), ValueError, "overflows float32"),
    (lambda out: snake(X, np.ones((2, 4)), out=out), ValueError, "alpha has shape"),
    (lambda out: snake.backward(X, y=X, out=out), ValueError, "pass x="),
    (lambda out: telu.backward_with_params(X, x=X, out=out), TypeError, "no learnable"),
    (lambda out: rotate.backward(X, a=X, b=X, angle=1, out={"a": out}), TypeError, "tuple of 2"),
    (lambda out: product.backward(None, a=X, b=X, out={"a": out}), TypeError, "at least one"),
    (lambda out: product.backward(X, a=X, out={"a": out}), TypeError, "needs b; it takes g, and"),
    (lambda out: product.backward(X, a=X, b=X, c=X, out={"a": out}), TypeError, "argument 'c'"),
    (lambda out: product.backward(X, a=X, b=X, out=out), TypeError, "must be a dict"),
    (lambda out: product.backward(X, a=X, b=X, out={"a": out}, wrt="b"), ValueError, "has 'a'"),
    (lambda out: product.backward(X, a=X, b=X, wrt="c"), ValueError, "wrt is"),
    (lambda out: product.backward(X, a=X, b=1, out={"a": out, "b": X}), ValueError, "'b'] has"),
    (lambda out: product.backward(X, a=X, b=X, out={"a": out, "b": out}), ValueError, "overlap"),
    (lambda out: product.backward([X, X], a=X, b=X, out={"a": out}), ValueError, "^g has shape"),
]


@pytest.mark.parametrize(("call", "kind", "cause"), MISTAKES)
def test_an_error_names_its_cause_and_writes_nothing(call, kind, cause):
    out = np.full(4, 7, F32)
    with pytest.raises(kind, match=cause):
        call(out)
    assert_array_equal(out, 7)


# ---- Containers ----

TABLE, ROW = normal((3, 4)), normal(4, seed=1)


def test_pandas(pd):
    frame = pd.DataFrame(TABLE, [7, 8, 9], list("pqrs"))
    series = pd.Series(ROW, frame.columns)[::-1]
    for got, expected in zip(rotate(series, frame, 1), rotate(ROW, TABLE, 1), strict=True):
        pd.testing.assert_frame_equal(got, pd.DataFrame(expected, *frame.axes))
    assert_same_bits(snake(frame, series).to_numpy(), snake(TABLE, ROW))
    gradient = product.backward(frame, a=frame, b=series)["b"]
    assert gradient.index.equals(series.index)
    assert_allclose(gradient[::-1], (TABLE * TABLE).sum(0), rtol=1e-6)


def test_xarray(xr):
    table, column = xr.DataArray(TABLE, dims=("i", "j")), xr.DataArray(ROW[:3], dims="i")
    xr.testing.assert_equal(product(column, table), table * column)
    gradients = product.backward(table, a=column, b=table.T)
    xr.testing.assert_allclose(gradients["a"], (table * table).sum("j"))
    xr.testing.assert_equal(gradients["b"], (table * column).T)
    with pytest.raises(ValueError, match="has the dimension 'j'"):
        product(column, table[0])


@pytest.mark.parametrize("dtype", [F32, F16])
def test_dask(dtype):
    da = pytest.importorskip("dask.array")
    column, row = TABLE[:, :1].astype(dtype), ROW.astype(dtype)
    lazy = {"a": da.from_array(column, 2), "b": da.from_array(row, 2)}
    assert_all_same([y.compute() for y in rotate(**lazy, angle=1)], rotate(column, row, 1))
    expected = product.backward(1.0, a=column, b=row)
    for name, gradient in product.backward(1.0, **lazy).items():
        assert gradient.dtype == expected[name].dtype
        assert_allclose(gradient.compute(), expected[name], rtol=1e-6)


@pytest.mark.parametrize("g", [1.0, np.ones((3, 4), F32)], ids=["number", "array"])
def test_masked_entries_take_no_part(g):
    hidden = np.eye(3, 4, dtype=bool)
    table = np.ma.array(np.where(hidden, np.nan, TABLE), mask=hidden)
    for result in (*rotate(ROW, table, 1), snake(table, ROW)):
        assert_array_equal(result.mask, hidden)
    for out in (None, {"a": np.ma.zeros((3, 4)), "b": np.ma.masked_all(4)}):
        gradients = product.backward(g, a=table, b=ROW, out=out)
        assert_array_equal(gradients["a"].mask, hidden)
        assert_allclose(np.ma.filled(gradients["b"], np.nan), table.sum(0).data, rtol=1e-6)


# ---- value_and_grad, and wrt ----


def test_value_and_grad_is_both_calls(api):
    fused = api.fuse(lambda a, b=2.0: (a * np.tanh(b), a / b))
    a, b, g = normal((3, 5)), normal(5, seed=1), normal((3, 5), seed=2)
    for passed, meant in [((g, None), (g, None)), (None, (1.0, 1.0))]:
        results, gradients = fused.value_and_grad(passed, a=a, b=b)
        np.testing.assert_allclose(results, fused(a, b), 1e-6)
        for name, each in fused.backward(meant, a=a, b=b).items():
            np.testing.assert_allclose(gradients[name], each, 1e-6)
    (_, quotient), gradients = fused.value_and_grad(a=(own := a.copy()), wrt="a", out={"a": own})
    assert list(gradients) == ["a"] and gradients["a"] is own
    assert_same_bits(quotient, a / 2)
    with pytest.raises(TypeError, match="value_and_grad needs a"):
        fused.value_and_grad()


@pytest.mark.parametrize("traced", [False, True])
def test_an_activation_gives_the_gradients_that_are_wanted(api, traced):
    def formula(x, t_left=0.0, a_left=0.1):
        return np.where(x < t_left, t_left + a_left * (x - t_left), x)

    activation, x = api.activation(formula) if traced else api.srelu, normal(9)
    dx, every = activation.backward_with_params(x, x=x)
    for wrt, names in [("a_left", ["a_left"]), (["x", "t_left"], ["t_left"]), ((), [])]:
        same, some = activation.backward_with_params(x, x=x, wrt=wrt)
        assert some == {name: every[name] for name in names}
        assert_same_bits(same, dx)
    with pytest.raises(ValueError, match=r"must name some of \('t_left', 'a_left'"):
        activation.backward_with_params(x, x=x, wrt="slope", out=(out := np.zeros(9)))
    assert not out.any()
