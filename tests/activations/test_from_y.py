"""A slope from y is that of the branch that x took, however y was rounded."""

import ml_dtypes
import numpy as np
import pytest
from marks import each_case, each_dtype
from numpy.testing import assert_array_equal

import fastact
from validation.bounds import assert_same_bits
from validation.samples import CASES, F16, F32, F64, FULL, HALF, spread

each_g_dtype = pytest.mark.parametrize("g_dtype", FULL + HALF, ids=str)

INEXACT = [
    ("hard_tanh", {"min_val": -0.1, "max_val": 0.1}),
    ("hard_tanh", {"min_val": -0.7, "max_val": 0.7}),
    ("hard_tanh", {"min_val": 1e-10, "max_val": 1e5}),
    ("hard_tanh", {"min_val": -257, "max_val": 2049}),
    ("elu", {"alpha": 0.1}),
    ("elu", {"alpha": 0.7}),
]
ACCEPTING = [case for case in CASES if fastact.get(case[0], **case[1]).accepts_y] + INEXACT

# The most that the slope changes for each unit of y, within a branch.
STEEPNESS = {"sigmoid": 1, "tanh": 2, "elu": 1, "selu": 1, "exponential": 1}


@np.errstate(all="ignore")
def finite_inputs(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype) if dtype in HALF else spread(dtype)
    return x[np.isfinite(x)]


@each_dtype
@each_case(ACCEPTING)
@np.errstate(all="ignore")
def test_y_gives_the_slope_of_x_to_within_its_rounding(api, name, params, dtype):
    act, x, info = api.get(name, **params), finite_inputs(dtype), ml_dtypes.finfo(dtype)
    y = act(x)
    telling = np.isfinite(y)
    if name == "hard_tanh":  # an x that equals a rounded bound has the y of those beyond it
        for bound in act.params.values():
            telling &= x != np.array(bound, F64 if dtype == F64 else F32).astype(dtype)
    x, y = x[telling], y[telling]

    steepness = abs(act.params["beta"]) if name == "softplus" else STEEPNESS.get(name, 0)
    flushed = info.smallest_subnormal if dtype == F16 else info.tiny
    y_error = (1 if dtype in HALF else 8) * float(info.eps) * abs(y.astype(F64)) + float(flushed)
    for g in (np.ones((), g_dtype) for g_dtype in FULL + HALF):
        got, expected = act.backward(g, y=y), act.backward(g, x=x)
        assert got.dtype == expected.dtype
        got, expected = got.astype(F64), expected.astype(F64)
        allowed = steepness * y_error
        if steepness:  # a curve's slopes are rounded too, and beta magnifies the rounding of x
            ulps = 8 + np.clip(-params.get("beta", 0) * x.astype(F64), 0, 800)
            allowed += ulps * float(info.eps) * abs(expected) + float(flushed)
        if name in ("elu", "selu"):  # the straight branch is exact
            allowed[x > 0] = 0
        wrong = ~(abs(got - expected) <= allowed) | (got * expected < 0)
        assert not wrong.any(), (g.dtype, x[wrong][0], got[wrong][0], expected[wrong][0])


@each_dtype
@each_g_dtype
@pytest.mark.parametrize("bound", [0.1, 0.7, 1 + 2**-11 + 2**-30, 1 + 2**-8 + 2**-30])
@pytest.mark.parametrize(
    "kind", [float, np.float64, np.float32, lambda b: [b] * 3, lambda b: np.full((2, 1), b)]
)
def test_a_clipped_output_has_no_slope(api, kind, bound, g_dtype, dtype):
    bounds = {"min_val": kind(-bound), "max_val": kind(bound)}
    y = api.hard_tanh(np.array([[-5, 0, 5]] * 2, dtype), **bounds)
    for stored in (y, y.astype(dtype.newbyteorder()) if dtype.kind == "f" else y):
        dx = api.hard_tanh.backward(np.ones(3, g_dtype), y=stored, **bounds)
        assert_array_equal(dx.astype(F64), [[0, 1, 0]] * 2)


@each_dtype
@each_g_dtype
@np.errstate(all="ignore")
def test_a_bound_of_any_size_is_rounded_as_y_was(api, g_dtype, dtype):
    g, x = np.ones(2, g_dtype), np.array([np.inf, -1], dtype)
    for bound in [*np.geomspace(1e-46, 1e39, 200).tolist(), 65519.0, 65520.0, 3.4e38, np.inf]:
        for high in (bound, np.full(2, bound)):
            y = api.hard_tanh(x, -2, high)
            if y[0] > 0:  # the float just below is not clipped
                y[1] = (y.view(f"u{y.itemsize}")[:1] - 1).view(dtype)[0]
            dx = api.hard_tanh.backward(g, y=y, min_val=-2, max_val=high)
            assert dx.tolist() == [0, 1], bound


def test_a_container_keeps_the_dtype_that_y_was_rounded_to(contain):
    act = fastact.get("hard_tanh", min_val=-0.7, max_val=0.7)
    y = act(contain(np.array([-5, 0, 5], F32)))
    assert_array_equal(np.asarray(act.backward(np.ones(3), y=y)), [0, 1, 0])


@each_dtype
@each_g_dtype
@each_case([("selu", {}), *(("elu", {"alpha": alpha}) for alpha in (0.1, 0.3, 0.7, 1.702))])
def test_a_saturated_output_has_no_negative_slope(fa, name, params, g_dtype, dtype):
    act = fa.get(name, **params)
    y = act(np.array([-np.inf, -100, np.nan], dtype))
    slopes = act.backward(np.ones(3, g_dtype), y=y).astype(F64)
    assert (slopes[:2] >= 0).all()
    assert np.isnan(slopes[2])


@each_dtype
@pytest.mark.parametrize("name", ["relu", "leaky_relu", "elu", "selu", "relu6"])
def test_the_least_inputs_keep_their_side(fa, name, dtype):
    least = ml_dtypes.finfo(dtype).smallest_subnormal
    act, x = fa.get(name), np.array([least, -least, 0], dtype)
    assert_same_bits(act.backward(1, y=act(x)), act.backward(1, x=x))
