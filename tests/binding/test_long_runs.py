"""Long rows and long runs of rows take loops of their own, which must change no bit."""

import numpy as np
import pytest
from formulas import rotate, snake
from layouts import contiguous
from marks import each_activation, each_gated_unit, each_precision

import fastact
from validation.bounds import assert_same_bits
from validation.samples import forms, normal, operands

PIECE = 48  # elements; too few for a sprint on any instruction set
ROW_FUNCTIONS = {
    "softmax": fastact.softmax,
    "scaled": lambda x, **out: fastact.softmax(x, scale=0.125, **out),
    "softmin": lambda x, **out: fastact.softmax(x, scale=-1, **out),
    "log_softmax": fastact.log_softmax,
    "logsumexp": lambda x: fastact.logsumexp(x, -1, keepdims=True),
    "scaled logsumexp": lambda x: fastact.logsumexp(x, -1, scale=3, keepdims=True),
}


def in_pieces(function, *arrays):
    starts = range(0, len(arrays[0]), PIECE)
    return np.concatenate([function(*(a[i : i + PIECE] for a in arrays)) for i in starts])


def shuffled(name, dtype):
    g, x = operands(name, dtype, {})
    picked = np.random.default_rng(0).permutation(len(x) - 5)[:1495]
    return g[:1500], np.concatenate([x[-5:], x[picked]])  # the special values come first


@each_precision
@each_activation
def test_a_long_row_has_the_bits_of_its_pieces(isa, name, dtype):
    g, x = shuffled(name, dtype)
    for form, function in forms(fastact.get(name)).items():
        expected = in_pieces(function, g, x)
        for start in range(0, 140, 13):  # every remainder of a pass, against a guard page
            own = contiguous(x[start:])
            assert_same_bits(function(g[start:], own), expected[start:], form)
            assert_same_bits(function(g[start:], own, out=own), expected[start:], form)
        own = g.copy()
        assert_same_bits(function(own, x, out=own), expected, form)


@each_precision
@each_gated_unit
def test_a_long_gated_row(isa, unit, dtype):
    function, (up, gate) = getattr(fastact, unit), shuffled("gelu", dtype)
    assert_same_bits(function(gate, up), in_pieces(function, gate, up))


# One call for each kind of loop. Each takes two arrays, and some take numbers as well.
LOOPS = {
    "abreast": lambda g, x, **out: fastact.leaky_relu(x, 0.2, **out),
    "in halves": lambda g, x, **out: fastact.gelu.backward(g, x=x, **out),
    "several inputs": lambda g, x, **out: fastact.logaddexp(g, x, **out),
    "an input that is a number": lambda g, x, **out: fastact.logaddexp(0.5, x, **out),
    "a program": lambda g, x, **out: snake.backward(g, x=x, alpha=0.7, **out),
    "two results": lambda g, x, out=None: rotate(g, x, 0.3, out=(None, out))[1],
}


@each_precision
@pytest.mark.parametrize("length", [4_096, 5_003, 140_001])  # the last outgrows a single tile
@pytest.mark.parametrize("name", LOOPS)
def test_a_row_may_start_anywhere_in_a_cache_line(isa, name, length, dtype):
    function, g, x = LOOPS[name], normal(length, dtype, seed=1), normal(length, dtype)
    expected = in_pieces(function, g, x)
    for start in range(16):
        room = np.full(length + 16, 7, dtype)
        out = room[start : start + length]
        assert_same_bits(function(contiguous(g), contiguous(x), out=out), expected)
        assert (room[:start] == 7).all() and (room[start + length :] == 7).all()
        out[:] = x
        assert_same_bits(function(g, out, out=out), expected)


@each_precision
@pytest.mark.parametrize("name", ["relu", "silu", "gelu", "mish", "tanh_shrink"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_result_too_large_to_cache(isa, set_threads, threads, name, dtype):
    set_threads(threads)
    g, x, copies = normal(1001, dtype, seed=1), normal(1001, dtype), 26_000 // dtype.itemsize
    many_g, many_x = np.tile([g, x], copies)
    out = np.zeros(len(many_x) + 1, dtype)[1:]
    for form in ("value", "backward"):
        function = forms(fastact.get(name))[form]
        expected = np.tile(in_pieces(function, g, x), copies)
        assert_same_bits(function(many_g, many_x, out=out), expected, form)
        assert_same_bits(function(many_g, many_x), expected, form)


@each_precision
@pytest.mark.parametrize("columns", [128, 1001, 1024])
def test_a_formulas_results_too_large_to_cache(isa, columns, dtype):
    a, b, angle = normal((3, 7, columns), dtype)
    copies = 13_000_000 // a.nbytes
    many = [np.tile(each, (copies, 1)) for each in (a, b)]
    expected = [np.tile(each, (copies, 1)) for each in rotate(a, b, angle[0])]
    room = np.full((2, many[0].size + 32), 7, dtype)
    to_a_line = -room[0].ctypes.data % 64 // dtype.itemsize
    for start in to_a_line + np.array([0, 1, 4]):
        out = tuple(each[start : start + many[0].size].reshape(-1, columns) for each in room)
        rotate(*many, angle[0], out=out)
        for got, each in zip(out, expected, strict=True):
            assert_same_bits(got, each)
            got[:] = 7
        assert (room == 7).all()


@each_precision
@pytest.mark.parametrize("columns", [16, 32, 64, 128, 256, 512])
def test_a_formula_on_many_rows_of_a_few_blocks(isa, columns, dtype):
    x, g = (contiguous(normal((3, 75, 2 * columns), dtype, seed=k))[..., columns:] for k in (0, 1))
    for shape in (columns,), (3, 1, 1), (75, 1), (3, 1, columns):
        alpha = 1 + abs(normal(shape, dtype, seed=2))
        dense = {"x": x.flatten(), "alpha": np.broadcast_to(alpha, x.shape).flatten()}
        assert_same_bits(snake(x, alpha).ravel(), snake(**dense))
        dx, sums = snake.backward_with_params(g, x=x, alpha=alpha)
        expected, terms = snake.backward_with_params(g.flatten(), **dense)
        assert_same_bits(dx.ravel(), expected)
        axes = tuple(d for d in range(-3, 0) if -d > len(shape) or shape[d] == 1)
        terms = terms["alpha"].reshape(x.shape).astype(np.float64)
        error = abs(sums["alpha"] - terms.sum(axes).reshape(shape))
        assert (error <= 16 * np.finfo(dtype).eps * abs(terms).sum(axes).reshape(shape)).all()


@pytest.mark.parametrize("axis", [0, 1])
def test_a_reduction_too_large_to_cache(isa, axis):
    unit = fastact.fuse(lambda x: x / np.sqrt((x * x).sum(axis, keepdims=True)))
    x, copies = normal((256, 256)), np.roll([40, 1], 1 - axis)
    assert_same_bits(unit(contiguous(np.tile(x, copies))), np.tile(unit(x), copies))


def rows_with_surprises(length, dtype):
    """Special rows lie far enough apart that batches with and without them follow each other."""
    rng, count = np.random.default_rng(length), 50_000 // length + 7
    x = normal((count, length), dtype) + rng.choice([0, -500, 500], (count, 1)).astype(dtype)
    for row, value in zip(rng.permutation(count), [np.inf, np.nan, -np.inf, np.inf], strict=False):
        x[row, :: 1 if value < 0 else 3] = value
    return x


@each_precision
@pytest.mark.parametrize("length", [7, 64, 100, 1024, 5001])
@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_a_row_among_many_has_the_bits_that_it_has_alone(isa, name, length, dtype):
    function, x = ROW_FUNCTIONS[name], rows_with_surprises(length, dtype)
    expected = np.concatenate([function(row[None]) for row in x])
    assert_same_bits(function(contiguous(x)), expected)
    assert_same_bits(function(x[::-1]), expected[::-1])
    stacked = np.stack([x, x[::-1]])
    assert_same_bits(function(stacked[:, 2:]), np.stack([expected, expected[::-1]])[:, 2:])
    if "logsumexp" not in name:
        own = contiguous(x)
        assert_same_bits(function(own, out=own), expected)


@each_precision
def test_round_shares_are_exact(isa, dtype):
    x = np.full((300, 64), -np.inf, dtype)
    x[:, :1] = x[100:, :2] = x[200:, :32] = 3.7
    assert_same_bits(fastact.softmax(x), (x > 0) / (x > 0).sum(-1, keepdims=True).astype(dtype))
