"""Formulas with reductions against the plain function, and their gradients against differences."""

from itertools import product

import numpy as np
import pytest
from layouts import REARRANGEMENTS, contiguous
from marks import each_precision
from numpy.testing import assert_allclose, assert_array_equal
from probes import allocating_under
from reducing import WELL_KNOWN, RandomReduction, layer_norm, random_shapes, softmax
from scipy import special
from scipy.special import logsumexp as lse
from slopes import along

import fastact
from validation.bounds import assert_same_bits
from validation.samples import BF16, F32, F64, normal

each_function = pytest.mark.parametrize("function", WELL_KNOWN)

# x's shape, y's, and the axis: packed rows, long ones, rows side by side, and segments.
SHAPES = [
    ((7,), (7,), -1),
    ((300, 3), (3,), -1),
    ((40, 16), (40, 1), 1),
    ((37, 21), (37, 21), -1),
    ((9, 1024), (1024,), -1),
    ((3, 1100), (), -1),
    ((33, 33), (33,), 0),
    ((3000, 40), (3000, 1), 0),
    ((3, 17, 50), (17, 1), 1),
    ((4, 5, 6), (4, 1, 1), (0, 2)),
    ((4, 5, 6), (4, 1, 1), 2),
    ((1, 9), (9,), -1),
    ((9, 1), (9, 1), -1),
    ((2, 70_001), (70_001,), -1),
    ((300, 250), (250,), None),
]


def several(results):
    return results if isinstance(results, tuple) else (results,)


def assert_close(got, expected, tolerance, note=""):
    assert np.shape(got) == np.shape(expected), note
    size = np.max(np.abs(expected), initial=1)
    assert_allclose(np.asarray(got, F64), expected, 0, tolerance * size, err_msg=str(note))


def check_gradients(fused, function, inputs, note="", tolerance=2e-6):
    """Each in a random direction. The size of the terms sets the tolerance."""
    rng, results = np.random.default_rng(0), several(function(**inputs))
    gs = tuple(rng.normal(size=np.shape(each)) for each in results)
    names = [name for name in inputs if name != "axis"]
    values, gradients = fused.value_and_grad(gs if len(gs) > 1 else gs[0], wrt=names, **inputs)
    for got, expected in zip(several(values), results, strict=True):
        assert_close(got, expected, 1e-11, note)
    for name in names:
        direction = rng.normal(size=np.shape(inputs[name]))
        moved = along(function, inputs, name, direction, 1e-7)
        terms = np.concatenate([np.ravel(g * each) for g, each in zip(gs, moved, strict=True)])
        size = np.abs(terms).sum() + sum(np.abs(each).sum() for each in results) * 1e-2 + 1e-2
        assert np.shape(gradients[name]) == direction.shape
        assert abs(np.sum(gradients[name] * direction) - terms.sum()) < tolerance * size, (
            name,
            note,
        )


@each_precision
@each_function
def test_values(fa, function, dtype):
    fused = fa.fuse(function)
    for shape, other, axis in SHAPES:
        x, y = (
            contiguous(normal(shape, dtype, seed=1)),
            contiguous(np.asarray(normal(other, dtype, seed=2))),
        )
        expected = several(function(x.astype(F64), y.astype(F64), axis))
        for got, each in zip(several(fused(x, y, axis)), expected, strict=True):
            assert got.dtype == dtype
            assert_close(got, each, 50 * np.finfo(dtype).eps, (shape, axis))


@each_function
def test_gradients(fa, function):
    fused = fa.fuse(function)
    for shape, other, axis in SHAPES:
        inputs = {"x": normal(shape, F64, seed=1), "y": normal(other, F64, seed=2), "axis": axis}
        check_gradients(fused, function, inputs, (shape, axis))


@each_function
def test_float32_gradients_are_near_float64s(isa, function):
    fused = fastact.fuse(function)
    for shape, other, axis in SHAPES:
        x, y = normal(shape, F32, seed=1), np.asarray(normal(other, F32, seed=2))
        gs = tuple(
            np.asarray(normal(np.shape(each), F32, seed=3))
            for each in several(function(x, y, axis))
        )
        narrow, wide = (
            fused.backward(gs if len(gs) > 1 else gs[0], x=x.astype(dtype), y=y, axis=axis)
            for dtype in (F32, F64)
        )
        for name in "xy":
            assert_close(narrow[name], wide[name], 1e-4, (name, shape, axis))


def test_random_functions(isa):
    for seed in range(150):
        random, rng = RandomReduction(seed), np.random.default_rng(seed)
        fused = fastact.fuse(random.function)
        for shape, other, axis in (random_shapes(rng) for _ in range(2)):
            if "norm" in random.source and not isinstance(axis, int):
                axis = None
            inputs = {"x": rng.normal(size=shape), "y": rng.normal(size=other), "s": 0.7}
            note = random.source, shape, other, axis
            check_gradients(fused, random.function, inputs | {"axis": axis}, note, 1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0), (0,)])
@pytest.mark.parametrize("axis", [0, -1, None])
def test_random_functions_of_nothing(api, shape, axis):
    for seed in range(25):
        random = RandomReduction(seed, sums_only=True)
        if "softmax" not in random.source:
            arguments = {"x": np.ones(shape), "y": 2.0, "s": 0.5, "axis": axis}
            values, gradients = api.fuse(random.function).value_and_grad(**arguments)
            for got, each in zip(
                several(values), several(random.function(**arguments)), strict=True
            ):
                assert_allclose(got, each, strict=True, err_msg=random.source)
            assert gradients["x"].shape == shape


# ---- Layouts, types, memory and threads ----


@each_function
@pytest.mark.parametrize("layout", REARRANGEMENTS)
def test_any_layout(function, layout):
    fused, arrange = fastact.fuse(function), REARRANGEMENTS[layout]
    for shape, other, axis in SHAPES[1:11]:
        x, y = normal(shape, F64, seed=1), normal(other or 1, F64, seed=2)
        (values, d), (expected, e) = (
            fused.value_and_grad(x=each(x), y=each(y), axis=axis) for each in (arrange, np.array)
        )
        for got, each in zip(
            (*several(values), *d.values()), (*several(expected), *e.values()), strict=True
        ):
            assert_close(got, each, 1e-11, (shape, axis))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.int16, bool])
def test_other_dtypes_are_computed_in_a_wider_one(api, dtype):
    fused, x = (
        api.fuse(lambda x: (x / (1 + x.mean(-1, keepdims=True)), x.sum(-1).mean())),
        normal((70, 300)),
    )
    x = abs(x).astype(dtype)
    wide = F32 if np.dtype(dtype).kind not in "ib" else F64
    for got, expected in zip(fused(x), fused(x.astype(wide)), strict=True):
        assert_same_bits(got, expected.astype(dtype if wide is F32 else F64))


@pytest.mark.parametrize(("shape", "other", "axis"), SHAPES)
def test_in_place(isa, shape, other, axis):
    fused = fastact.fuse(layer_norm)
    x, y, g = (np.asarray(normal(each, seed=k)) for k, each in enumerate((shape, other, shape)))
    value, (_, gradients) = fused(x, y, axis), fused.value_and_grad(g, x=x, y=y, axis=axis)
    for target in "xg":
        given = {"x": x.copy(), "g": g.copy(), "y": y.copy()}
        out = {"x": given[target], "y": given["y"]}
        fused.value_and_grad(given["g"], x=given["x"], y=given["y"], axis=axis, out=out)
        for name in out:
            assert_same_bits(out[name], gradients[name])
    assert_same_bits(fused(z := x.copy(), y, axis, out=z), value)


@pytest.mark.parametrize(("shape", "_", "axis"), SHAPES)
@pytest.mark.parametrize("term", [lambda x: x, lambda x: np.log1p(x * x)])
def test_a_gradient_that_needs_no_sum_may_replace_its_input(isa, term, shape, _, axis):
    fused, x = fastact.fuse(lambda x: term(x).sum(axis)), normal(shape, F64)
    value, gradients = fused.value_and_grad(x=x)
    assert_close(value, term(x).sum(axis), 1e-13)
    assert_close(gradients["x"], term(x + 1e-30j).imag * 1e30, 1e-13)
    in_place, _ = fused.value_and_grad(x=(own := x.copy()), out={"x": own})
    assert_close(in_place, value, 1e-13)
    assert_same_bits(own, gradients["x"])


def test_a_result_may_lie_on_an_input_of_another_axis():
    x, w = normal((600, 600)), normal(600).copy()
    weighted = fastact.fuse(lambda x, w: (x * w).sum(-1))
    assert_same_bits(weighted(x, w), weighted(x, w, out=w))


@pytest.mark.parametrize(("shape", "axis"), [((1 << 21,), 0), ((512, 4096), 1), ((4096, 512), 0)])
def test_nothing_of_the_arrays_size_is_allocated(shape, axis):
    x, g = normal(shape).copy(), normal(shape, seed=1).copy()
    made = fastact.activation(lambda x, axis: softmax(x, None, axis))
    made(x, axis), made.backward(g, x=x, axis=axis)
    with allocating_under(x.nbytes // 16):
        made.backward(g, x=x, axis=axis, out=g)
        made(x, axis, out=x)


@each_function
@pytest.mark.parametrize(("shape", "axis"), [((700_001,), 0), ((700, 1001), 1), ((1001, 700), 0)])
def test_threads_change_no_bit(set_threads, function, shape, axis):
    fused, found = fastact.fuse(function), []
    for y in normal(shape[-1:], seed=1), 0.5:
        for threads in 1, 3:
            set_threads(threads)
            values, gradients = fused.value_and_grad(x=normal(shape), y=y, axis=axis)
            found.append([each.tobytes() for each in (*several(values), *gradients.values())])
        assert found[-1] == found[-2]


# ---- Traps ----


def test_equal_maxima_share_the_gradient(fa):
    x, g = np.array([[3.0, 3, 1], [0, 2, 3]]), np.array([1.0, -2, 5])
    got = fa.activation(lambda x: softmax(x, None, -1)).backward(g, x=x)
    assert_allclose(got, fa.softmax.backward(g, y=fa.softmax(x)), atol=1e-15)
    _, d = fa.fuse(lambda x: (x.max(-1), x.min(-1))).value_and_grad(x=x)
    assert d["x"].tolist() == [[0.5, 0.5, 1], [1, 0, 1]]
    _, d = fa.fuse(lambda x: (x.sum(-1) * 0, x.max())).value_and_grad(x=x)
    assert_allclose(d["x"], (x == 3) / 3)


def test_sums_do_not_drift(isa):
    assert fastact.fuse(lambda x: x.var(-1))(F32.type([65536, 65538, 65540])) == F32.type(8 / 3)
    assert fastact.fuse(lambda x: x.mean())(np.broadcast_to(F32.type(1), 10**8)) == 1
    tenths = np.full((1 << 20, 3), 0.1, F32)
    for function in (lambda x: x.sum(), lambda x: x.sum(0).sum(), lambda x: x.sum(1).sum()):
        assert_allclose(fastact.fuse(function)(tenths), tenths.sum(dtype=F64), 8 * 2.0**-24)


def test_the_gradient_at_the_tip_of_a_norm_is_zero(fa):
    x = np.array([[0.0, 0], [3, 4]])
    _, d = fa.fuse(lambda x: np.linalg.norm(x, axis=-1)).value_and_grad(x=x)
    assert_allclose(d["x"], [[0, 0], [0.6, 0.8]])
    assert not fa.fuse(lambda x: x.std(-1)).backward(1.0, x=np.ones((2, 3)))["x"].any()


def test_a_branch_that_is_left_out_and_a_g_of_zero_give_nothing(fa):
    entropy = fa.fuse(
        lambda p: np.where(p > 0, p * np.log(p) / p.sum(-1, keepdims=True), 0).sum(-1)
    )
    d = entropy.backward(np.array([1.0, 0]), p=np.array([[0.0, 1], [np.inf, 1]]))["p"]
    assert_allclose(d, [[0, 1], [0, 0]])


@pytest.mark.parametrize("length", [3, 16, 1000, 100_000])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_is_the_maximum(fa, length, axis):
    x = np.zeros((20, length), F32)
    x[1, 1], x[2, -1], x[3], x[4, 0] = np.nan, np.inf, -np.inf, np.nan
    x = x if axis else x.T.copy()
    high, low = fa.fuse(lambda x: (x.max(axis), x.min(axis)))(x)
    assert_array_equal([high, low], [x.max(axis), x.min(axis)])


def test_an_empty_row(api):
    assert_array_equal(api.fuse(lambda x: x.sum(-1))(np.ones((2, 0))), [0, 0], strict=False)
    with pytest.raises(ValueError, match="a row is empty"):
        api.fuse(lambda x: x.max(-1))(np.ones((2, 0)))


@pytest.mark.parametrize("w", [2.0, [[2.0], [3.0], [4.0]], [2.0, 3, 4]])
def test_a_broadcast_operand_counts_for_each_entry(api, w):
    for function in (lambda x, w: (x * w).sum(-1), lambda x, w: (x * 0 + w).mean(-1)):
        assert_allclose(api.fuse(function)(np.eye(3) + 1, w), function(np.eye(3) + 1, np.array(w)))


@pytest.mark.parametrize("rows", [4, 5])
def test_an_operand_for_each_row(api, rows):
    def function(x, w, v):
        return (x.sum(-1) * w).sum(), x * w[:, None] * v.reshape(1, -1), x.max(-1).reshape(-1, 1)

    inputs = {
        "x": normal((rows, 5), F64),
        "w": normal(rows, F64, seed=1),
        "v": normal(5, F64, seed=2),
    }
    check_gradients(api.fuse(function), function, inputs)


OTHER_SPELLINGS = [
    lambda x, w: (x * w).sum(-1).mean() + (w * w).sum() + w.max(),
    lambda x, w: ((x * w).sum(-1) / w.sum(), w.var()),
    lambda x, w: (w * w).sum() + x,
    lambda x, w: fastact.logsumexp(x, b=w * (w > 0) + (w > 0), scale=0) * 2,
    lambda x, w: fastact.layer_norm(np.eye(5), weight=w) * x,
    lambda x, w: ((x > 0).max(-1) + (x < -1).min(-1)) * x.sum(-1) * w,
    lambda x, w: x * w[:, None] + np.expand_dims(w, 1),
    lambda x, w: special.softmax(x * w, axis=1) + special.log_softmax(x, 1),
    lambda x, w: lse(x * w, -1, keepdims=True) + lse(x, axis=-1, b=w * w)[..., None],
    lambda x, w: np.average(x, 0, np.exp(x * w)) + np.ptp(x, 0) + np.add.reduce(x),
    lambda x, w: x.mean(-1, where=w > 0) + np.any(x > 1, 1) + np.all(x < 1, 1) + x.std(1, ddof=1),
    lambda x, w: sum(np.linalg.norm(x * w, order, 1) for order in (0, 1, 3, np.inf, -np.inf)),
]


@pytest.mark.parametrize("function", OTHER_SPELLINGS)
def test_other_spellings(api, function):
    check_gradients(
        api.fuse(function), function, {"x": normal((5, 5), F64), "w": normal(5, F64, seed=1)}
    )


def test_a_dot_product_of_vectors(api):
    def cosine(_u, v):
        return np.dot(_u, v.ravel()) / np.sqrt(_u.dot(_u) * np.inner(v, v))

    check_gradients(api.fuse(cosine), cosine, {"_u": normal(9, F64), "v": normal(9, F64, seed=1)})


def test_a_gradient_whose_terms_are_huge(isa):
    total = fastact.fuse(lambda x, w: (x * w).sum(-1))
    gradient = total.backward(1.0, x=np.full((1000, 20), 1e38, F32), w=np.ones(20, F32), wrt="w")
    assert np.isposinf(gradient["w"]).all()
    scaled = fastact.activation(lambda x, w: x * w - x.max(-1, keepdims=True))
    _, d = scaled.backward_with_params(1.0, x=np.full((1000, 20), 1e38, F32), w=np.ones(20))
    assert_allclose(d["w"], 1e41, 1e-6)


# Functions of e = exp(x) and its sum s; sizes of s, as powers of the largest number; and gradients
# from g, s and p = e / s.
EXTREME_SUMS = [
    (lambda e, s: np.log(s), (-1.03, -0.6, 0.6, 0.99), lambda g, s, p: g * p),
    (lambda e, s: 1 / s, (-0.7, -0.52, 0.52, 0.6), lambda g, s, p: -g * p / s),
    (lambda e, s: s**-2, (-0.35, 0.3), lambda g, s, p: -2 * g * p / s / s),
    (lambda e, s: s / (1 + s), (-0.7, -0.5), lambda g, s, p: g * p * (s / (1 + s)) / (1 + s)),
    (lambda e, s: e / s, (-1.03, -0.6, 0.6, 0.99), None),
]


@each_precision
@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize(("function", "powers", "by_hand"), EXTREME_SUMS)
def test_a_sums_gradient_may_be_out_of_range(fa, dtype, axis, function, powers, by_hand):
    fused = fa.fuse(lambda x: function(np.exp(x), np.exp(x).sum(axis, keepdims=True)))
    for power, size_of_g in product(powers, (1e-6, 1e3)):
        x = normal((5, 7), F64) * 0.1
        x += power * np.log(np.finfo(dtype).max) - lse(x, axis, keepdims=True)
        e = np.exp(x := x.astype(dtype), dtype=F64)
        s = e.sum(axis, keepdims=True)
        g, p = (normal(np.shape(fused(x)), F64, seed=1) * size_of_g).astype(dtype), e / s
        expected = by_hand(g, s, p) if by_hand else p * (g - (g * p).sum(axis, keepdims=True))
        tolerance = 1e-3 if power < -1 else 50 * np.finfo(dtype).eps  # subnormals lack digits
        got = fused.backward(g, x=x)["x"]
        assert_allclose(got, expected, 0, tolerance * np.abs(expected).max(), err_msg=str(power))


@pytest.mark.parametrize("size", [1e-38, 1e-30, 1e-13, 1e13])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: np.log(1 + x.sum()) + y.sum(),
        lambda x, y: np.log(x.sum() + 1e6 * (y * y).sum()),
        lambda x, y: (x.sum(-1) / (y * y).sum(-1)).mean(),
        lambda x, y: (y / (1 + x.sum(-1, keepdims=True))).sum(),
        lambda x, y: (fastact.layer_norm(x) * y).sum(),
    ],
)
def test_a_tiny_sum_beside_others_has_an_ordinary_gradient(isa, function, size):
    fused, x, y = (
        fastact.fuse(function),
        abs(normal((4, 5))) * F32.type(size),
        normal((4, 5), seed=1),
    )
    narrow, wide = (fused.backward(1e-9, x=x.astype(dtype), y=y)["x"] for dtype in (F32, F64))
    assert_allclose(narrow, wide, 0, 1e-5 * abs(wide).max())


@pytest.mark.parametrize("size", [1e-18, 1e18])
def test_the_gradient_of_a_standard_deviation_is_the_same_at_any_size(isa, size):
    spread, x = fastact.fuse(lambda x: x.std(-1)), normal((4, 5))
    got, expected = (spread.backward(1.0, x=x * F32.type(each))["x"] for each in (size, 1))
    assert_close(got, expected, 1e-6)


@pytest.mark.parametrize("size", [1e-13, 1e12])
def test_an_input_that_is_summed_beneath_a_pole(fa, size):
    ratio, w = fa.fuse(lambda x, w: x.sum(-1).sum() / w.sum()), F32.type([size, 2 * size])
    gradient = ratio.backward(1.0, x=np.ones((2, 3), F32), w=w)["w"]
    assert_allclose(gradient, -6 / (3 * size) ** 2, 1e-6)


@pytest.mark.parametrize("axis", [1, None])
def test_a_maximum_may_be_subnormal(fa, axis):
    gradient = fa.fuse(lambda x: np.log(np.exp(x).max(axis))).backward(
        1.0, x=F32.type([[-93, -91]])
    )
    assert_allclose(gradient["x"], [[0, 1]], 1e-6)


ROWS = F32.type([[1, np.inf, np.inf], [-np.inf] * 3, [1, np.nan, 2], [0, -np.inf, 1], [7, 7, 7],
                 [0, 0, 0], [3e25, -3e25, 0], [65536, 65538, 65540],
                 [1e-30, 3e-30, 0]])  # fmt: skip
KEEP = np.array([True, False, True])
BUILT_INS = [
    *(
        fastact.softmax,
        fastact.log_softmax,
        fastact.logsumexp,
        fastact.layer_norm,
        fastact.rms_norm,
    ),
    lambda x: fastact.softmax(x, scale=0, where=KEEP) + fastact.softmax(x, scale=-1e20),
    lambda x: fastact.log_softmax(x, scale=2, bias=[0, -np.inf, 1]),
    lambda x: fastact.logsumexp(x, b=[0, 2, 0.5], scale=-0.5, keepdims=True),
    lambda x: (
        fastact.layer_norm(x, [1, 2, 3], 0.5, eps=0) + fastact.rms_norm(x, 2, eps=0, residual=x)
    ),
]


@pytest.mark.parametrize("function", BUILT_INS)
def test_a_built_in_keeps_its_special_rows(fa, function):
    assert_allclose(fa.fuse(lambda x: function(x))(ROWS), function(ROWS), 1e-6, 1e-6)


def test_one_formula_may_call_another(api):
    inner = api.activation(lambda x, power=2: x / (abs(x) ** power).sum(-1, keepdims=True))

    def outer(x):
        return inner(inner(x), power=3).mean()

    check_gradients(api.fuse(outer), outer, {"x": normal((4, 9), F64)})
    with pytest.raises(TypeError, match="gradient of a reduction"):
        api.fuse(lambda x: inner.backward(x, x=x))


# ---- Refusals ----

REFUSED = [
    (lambda x, w: x / x.sum(axis=1), TypeError, "keepdims=True"),
    (lambda x, w: x.sum(0) + x.sum(1), TypeError, "another function"),
    (lambda x, w: (x.sum(0, keepdims=True), x.sum(1)), TypeError, "share their axes"),
    (lambda x, w: (x - x.mean()).sum(1), TypeError, "same axis"),
    (lambda x, w: (w * w).sum() + (x * w).sum(), TypeError, "share their axes"),
    (lambda x, w: (x.sum(1) * w, w * 2, (x * w).sum(1)), TypeError, "another axis"),
    (lambda x, w: ((x * w).sum(1), w * 2), TypeError, r"one has shape \(3,\)"),
    (lambda x, w: np.dot(x, w), TypeError, "matrix product"),
    (lambda x, w: x.reshape(-1).sum(), TypeError, "reshape"),
    (lambda x, w: x.sum(2), np.exceptions.AxisError, "axis 2"),
    (lambda x, w: x.sum(initial=1), TypeError, "initial="),
    (lambda x, w: x.sum(1) + np.ones(4), ValueError, "broadcast together"),
    (lambda x, w: np.linalg.norm(x, 2), TypeError, "matrix norm"),
    (lambda x, w: fastact.softmax(x, where=x), TypeError, "boolean or integer"),
    (lambda x, w: fastact.softmax(x, causal=True), TypeError, "causal="),
    (lambda x, w: fastact.swish(x, x.sum(1, keepdims=True)), TypeError, "no reduction"),
    (lambda x, w: fastact.rms_norm(x, eps=-1), ValueError, "eps is -1"),
]


@pytest.mark.parametrize(("function", "kind", "cause"), REFUSED)
def test_what_cannot_be_done_writes_nothing(function, kind, cause):
    x = np.ones((3, 3))
    with pytest.raises(kind, match=cause):
        fastact.fuse(function).value_and_grad(x=x, w=np.ones(3), out={"x": x})
    assert (x == 1).all()


def test_arrays_that_meet_only_after_a_reduction(api):
    inputs = {"x": normal((3, 4), F64), "y": normal((3, 4), F64, seed=1)}
    for function in (
        lambda x, y: (x - y.mean(0)) / y.std(0),
        lambda x, y: x * y.max(),
        lambda x, y: (x.sum(-1), y * 2),
    ):
        check_gradients(api.fuse(function), function, inputs)


def test_single_numbers(api):
    def function(x, a):
        y = x.copy()
        y[x > 0] = x.mean()
        y[x < -1] = a
        return y * np.asarray(a) + a.sum()

    check_gradients(api.fuse(function), function, {"x": normal(9, F64), "a": np.array(2.0)})
    assert api.fuse(lambda x: x.sum() + np.nan_to_num(x))(np.array(2.0)) == 4
    assert api.fuse(lambda x: np.nan_to_num(np.ones(1) / x))(np.zeros(1, F32)) == np.finfo(F32).max


def test_a_shift_changes_no_standard_deviation(fa):
    gradient = fa.fuse(lambda x: x.std(-1)).backward(1.0, x=F32.type([1000, 1000, 1000.0001]))["x"]
    assert abs(gradient.sum()) < 1e-6


def test_a_pole_that_meets_a_zero_beyond_a_sum(fa):
    x = np.array([[0.0, 0], [1, 4]])
    _, d = fa.fuse(lambda x: np.sqrt(x).sum(-1) ** 2).value_and_grad(x=x)
    assert_array_equal(d["x"], [[np.nan, np.nan], [3, 1.5]])
    _, d = fa.fuse(lambda x, w: np.sqrt(x).sum(-1) * w).value_and_grad(x=x, w=np.array([0.0, 2]))
    assert_array_equal(d["x"], [[0, 0], [1, 0.5]])


@pytest.mark.parametrize("function", BUILT_INS[:5])
def test_a_built_ins_nan_and_empty_rows(api, function):
    fused = api.fuse(lambda x: function(x))
    for bad in [np.nan, np.inf][: 1 + ("norm" in function.name)]:
        assert np.isnan(fused.value_and_grad(x=np.array([bad, 1, 2]))[1]["x"]).all()
    assert_array_equal(fused(np.ones((2, 0))), function(np.ones((2, 0))), strict=True)


def test_the_gradients_of_a_scale_and_a_weight_of_zero(api):
    fused = api.fuse(lambda x, b, scale: api.logsumexp(x, b=b, scale=scale))
    _, d = fused.value_and_grad(x=np.array([3.0, 1, 2]), b=np.array([0.0, 1, 1]), scale=0.0)
    assert_allclose([d["scale"], *d["b"]], [1.5, 0.5, 0.5, 0.5])


def test_an_activation_with_a_reduction(api):
    centred, x = api.activation(lambda x: x - x.mean(-1, keepdims=True)), np.ones((2, 3))
    for method in centred.grad, centred.grad2, lambda x: api.get_gated(centred)(x, x):
        with pytest.raises(TypeError, match=r"\.backward\(g, x=x\)"):
            method(x)
    with pytest.raises(TypeError, match="no where="):
        centred(x, out=x, where=x > 0)
    with pytest.raises(ValueError, match=r"fastact\.fuse"):
        api.activation(lambda x: x.sum(-1))(x)
    with pytest.raises(ValueError, match=r"g has shape \(3,\), which does not broadcast to \(2,\)"):
        api.fuse(lambda x: x.sum(-1)).backward(np.ones(3), x=x)


def repeated(count):
    def function(x):
        for _ in range(count):
            x = np.tanh(x + x.mean(-1, keepdims=True))
        return x

    return function


def test_the_limit_on_reductions():
    check_gradients(fastact.fuse(repeated(32)), repeated(32), {"x": normal((3, 40), F64) / 99})
    with pytest.raises(ValueError, match="more than 32 reductions"):
        fastact.fuse(repeated(33))


def test_more_reductions_than_a_pass_holds(isa):
    def function(x):
        powers = [np.exp(x * (k / 9)) for k in range(9)]
        return sum(
            each / each.sum(-1, keepdims=True) + each.max(-1, keepdims=True) for each in powers
        )

    for shape in (5, 30), (1, 40_000):
        check_gradients(fastact.fuse(function), function, {"x": normal(shape, F64) / 3})
