"""A decorated function gives what the undecorated one gives, or an error that names the way out."""

import numpy as np
import pytest
from marks import each_precision
from numpy.testing import assert_allclose, assert_array_equal

import fastact
from validation.bounds import assert_same_bits

F32, F64 = np.float32, np.float64
each_decorator = pytest.mark.parametrize("decorator", ["activation", "fuse"])


def same_as_numpy(decorated, function, *arguments, **keywords):
    with np.errstate(all="ignore"):
        expected = function(*arguments, **keywords)
    got = decorated(*arguments, **keywords)
    assert_same_bits(got, np.asarray(expected, got.dtype))


# ---- Arithmetic ----

EDGES = [
    (lambda x: np.sqrt(1 - x / 10), 10),
    (lambda x: np.sqrt(1 - x * 0.1), 10),
    (lambda x: (1 - x / 255) ** 2.2, 255),
    (lambda x: np.where(x / 49 >= 1, 1, 0), 49),
    (lambda x: np.sqrt(x * 0.7 - 0.7 * (x + 0)), 0.7),
    (lambda x: x * x - np.inf, 1e30),
    (lambda x: x / 4, 3e-45),
]


@each_precision
@each_decorator
@pytest.mark.parametrize(("function", "x"), EDGES)
def test_each_step_rounds_as_in_numpy(fa, decorator, dtype, function, x):
    same_as_numpy(getattr(fa, decorator)(function), function, np.full(3, x, dtype))


@each_precision
def test_a_difference_of_equal_products_is_zero(fa, dtype):
    root = fa.fuse(lambda a, b, c, d: np.sqrt(a * b - c * d))
    assert_array_equal(root(*np.full((4, 5), 0.7, dtype)), 0)


def test_a_derivative_takes_the_branch_that_the_value_took(fa):
    step = fa.activation(
        lambda x: np.where(x / 49 >= 1, 2 * x, x) + np.where(x * 0.1 - 1 > 0, x, 0)
    )
    assert step.grad(np.array([49.0, 10])).tolist() == [3, 1]


@each_decorator
@pytest.mark.parametrize("size", [1, 5000])
def test_work_on_python_numbers_is_done_in_float64(fa, decorator, size):
    corrected = getattr(fa, decorator)(lambda v, beta, t: v / (1 - beta**t))
    v = np.ones(size, F32)
    assert_same_bits(corrected(v, 0.9999, 1), np.full(size, 10000, F32))
    assert_same_bits(corrected(v.astype(np.float16), 0.9999, 1), np.full(size, 10000, np.float16))
    assert_array_equal(corrected(v, F32(0.9999), 1), v / (1 - F32(0.9999)))


def test_the_gradient_of_work_on_numbers(fa):
    corrected = fa.activation(lambda v, beta, t=2: v / (1 - beta**t))
    dv, d = corrected.backward_with_params(1.0, x=np.ones(1, F32), beta=0.9999)
    assert_allclose([dv[0], d["beta"]], [1 / (1 - 0.9999**2), 1.9998 / (1 - 0.9999**2) ** 2], 1e-6)


def test_more_work_on_numbers_than_one_prelude_gives(api):
    def series(x, a):
        return sum(x * (1 - a * k) for k in range(50))

    same_as_numpy(api.activation(series), series, np.linspace(0, 1, 9, dtype=F32), 0.0201)


@pytest.mark.parametrize(("dtype", "a"), [(F32, -90), (F64, -720)])
def test_exp_keeps_subnormal_results(fa, dtype, a):
    a, b = np.array([[a], [a - 1]], dtype)
    share = fa.fuse(lambda a, b: np.exp(a) / (np.exp(a) + np.exp(b)))
    total = fa.fuse(lambda a, b: np.log(np.exp(a) + np.exp(b)))
    assert_allclose(share(a, b), 0.7310586, 1e-5)
    assert_allclose(share.backward(1.0, a=a, b=b)["a"], 0.1966119, 1e-4)
    assert_allclose(total.backward(1.0, a=a, b=b)["a"], 0.7310586, 1e-5)


MASKED = [
    lambda x, m, n: x * (m + n),
    lambda x, m, n: np.where(~m, x, 0),
    lambda x, m, n: x * (m & (x > 0) | n ^ m),
    lambda x, m, n: x * (np.maximum(m, n) + abs(m) + m * n + True),
    lambda x, m, n: x * (np.where(x > 0, m, n) + m) + (m + 1) + (m * 1 + n),
    lambda x, m, n: x * (m.copy() + np.logical_xor(n, x)),
]


@each_decorator
@pytest.mark.parametrize("function", MASKED)
def test_a_boolean_array_is_a_condition(api, decorator, function):
    x, decorated = F32([3, -3, 3, -3]), getattr(api, decorator)(function)
    m, n = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool)
    same_as_numpy(decorated, function, x, m, n)
    same_as_numpy(decorated, function, x, m, np.True_)
    same_as_numpy(decorated, function, x, np.array(True), n)
    assert_array_equal(decorated(x, m.tolist(), n.tolist()), function(x, m, n))


def test_one_function_takes_masks_and_numbers(api, contain):
    total, ones = api.fuse(lambda a, b: a + b), np.ones(3)
    for _ in range(2):
        assert_array_equal(total(contain(ones > 0), ones > 0), 1)
        assert_array_equal(total(contain(ones), ones > 0), 2)
    with pytest.raises(TypeError, match="take conditions"):
        api.fuse(lambda a, b: ~a * b)(ones, ones)


@pytest.mark.parametrize("wrap", [np.array, list, np.uint64, np.ma.array, lambda a: a[0]])
def test_an_integer_that_float64_cannot_hold_is_refused(api, wrap):
    seconds, now = api.fuse(lambda a, b: (a - b) * 1e-9), 1_700_000_000_000_000_000
    with pytest.raises(ValueError, match=f"a has the integer {now + 100}"):
        seconds(wrap([now + 100]), now)
    assert_array_equal(seconds(wrap([now + 256]), now), 256 * 1e-9)


def test_other_integers_that_float64_cannot_hold(api):
    out = np.zeros(1)
    for call in (
        lambda: api.activation(lambda x, a: x * a)([1.0], [-(2**53) - 1], out=out),
        lambda: api.activation(lambda x: x)(np.array([2**63 - 1]), out=out),
        lambda: api.activation(lambda x: x)([10**30 + 1], out=out),
        lambda: api.activation(lambda x: x + (2**53 + 1))([1.0], out=out),
        lambda: api.fuse(lambda x, a: x + a)([1.0], 10**400, out=out),
    ):
        with pytest.raises(ValueError, match="cannot hold exactly"):
            call()
    assert not out.any()
    assert api.activation(lambda x: x)(np.array([-(2**63), 2**53, 0])).tolist()[0] == -(2**63)
    hidden = np.ma.array([2**63 - 1, 2], mask=[1, 0])
    assert api.activation(lambda x: x + 1)(hidden).tolist() == [None, 3]


def double(y):
    y *= 2


def aliased(x):
    y = z = x + 1
    kept = y.copy(), +y, y * 1
    double(y)
    mask = other = x > 0
    mask &= x < 2
    return z + sum(kept) * other


@each_decorator
def test_a_value_changes_under_all_its_names(api, decorator):
    same_as_numpy(getattr(api, decorator)(aliased), aliased, F32([1, 3, -1]))


@each_decorator
def test_a_number_does_not_change_under_its_other_names(api, decorator):
    def function(x, a):
        before, b = a, a * 2
        c = b
        a += 1
        b += 1
        return x * a + before + b * c

    for a in (0.5, F32(0.5)):
        same_as_numpy(getattr(api, decorator)(function), function, F32([1, 3]), a)


def test_the_callers_array_is_not_changed(api):
    def decay(m, rate):
        m *= rate
        return m

    def decay_of_a_copy(m, rate):
        m = m.copy()
        return decay(m, rate)

    m = np.ones(3)
    with pytest.raises(TypeError, match=r"m = m\.copy\(\).*out=m"):
        api.fuse(decay)(m, 0.5)
    assert api.fuse(decay_of_a_copy)(m, 0.5, out=m).tolist() == [0.5] * 3


# ---- Parameters of built-ins ----


@pytest.mark.parametrize("method", ["__call__", "grad", "grad2"])
@pytest.mark.parametrize(
    ("function", "bad", "good", "cause"),
    [
        (lambda x, a, b: fastact.hard_tanh(x, a, b), (1, -1), (-1, 1), "must not exceed"),
        (lambda x, a, b: fastact.hard_tanh(x, a, b) * 2, ([0, 2], 1), ([0, 1], 1), "not exceed"),
        (lambda x, a, b: fastact.softplus.grad(x, a - b), (1, 1), (2, 1), "beta is 0"),
        (lambda x, a, b: fastact.celu(x, x * a + b), (1, -2), (1, 2), "alpha is 0"),
        (lambda x, a, b: fastact.softplus.grad2(x, a) + b, (1e-40, 0), (1, 0), "in float32"),
    ],
)
def test_a_built_in_checks_what_it_is_passed(api, method, function, bad, good, cause):
    call, x, out = getattr(api.activation(function), method), F32([1, 2]), np.full(2, 7, F32)
    with pytest.raises(ValueError, match=cause):
        call(x, *bad, out=out)
    assert_array_equal(out, 7)
    assert np.isfinite(call(x, *good)).all()


def test_values_that_only_stand_in_are_not_checked(contain):
    clamp = fastact.activation(lambda x, low: fastact.hard_tanh(x, low, -0.5))
    assert_array_equal(clamp(contain(np.zeros(2)), contain(-np.ones(2))), -0.5)
    assert clamp(np.zeros(2), np.ma.array([-1, 5], mask=[0, 1])).tolist() == [-0.5, None]
    with pytest.raises(ValueError, match="must not exceed"):
        clamp(np.zeros(2), np.ma.array([5, -1], mask=[0, 1]))


# ---- Derivatives ----


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


@each_precision
def test_a_tie_gives_half_to_each_side(fa, dtype):
    zeros = np.zeros(2, dtype)
    loss = fa.activation(lambda z, t: softplus(z) - z * t)
    assert loss.grad(zeros, [0, 1]).tolist() == [0.5, -0.5]
    assert (
        fa.activation(lambda x: np.maximum(0, x) + np.minimum(0, np.expm1(x))).grad(zeros)[0] == 1
    )
    assert fa.activation(lambda x: np.clip(x, 0, 1)).grad(dtype.type([0, 1])).tolist() == [0.5] * 2
    assert fa.activation(lambda x: abs(x) + fa.relu(x)).grad(zeros)[0] == 0
    for keep in np.maximum, np.minimum:
        gradients = fa.fuse(lambda a, b, keep=keep: keep(a, b)).backward(1.0, a=zeros, b=zeros)
        assert_array_equal([*gradients.values()], 0.5)


def test_the_second_derivative_is_right_where_the_pieces_join_smoothly(fa):
    assert fa.activation(softplus).grad2(0.0) == 0.25
    assert fa.activation(lambda x: abs(x) ** 2 + abs(x * x)).grad2(0.0) == 4
    assert fa.activation(lambda x: np.maximum(x, 0) ** 2 + np.minimum(x, 0) ** 2).grad2(0.0) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: np.maximum(x, a),
        lambda x, a: np.minimum(a, x),
        lambda x, a: np.clip(x, a, 9),
        lambda x, a: np.maximum(2 * np.clip(x + a, -1, 1), 0),
    ],
)
def test_a_nan_that_reaches_a_choice_gives_a_nan_slope(fa, function):
    assert np.isnan(fa.activation(function).grad([np.nan, 1], [0, np.nan])).all()


def test_an_entry_whose_g_is_zero_contributes_nothing(fa):
    root = fa.activation(lambda x, w: np.sqrt(x + w))
    dx, gradients = root.backward_with_params([1, 0, 0], x=[4, 0, -1], w=[0])
    assert (dx.tolist(), gradients["w"].tolist()) == ([0.25, 0, 0], [0.25])
    assert_array_equal(fa.get_gated(root).backward(0.0, gate=[0.0], up=[1.0], w=0), 0)
    product = fa.fuse(lambda a, b: a * b).backward(np.array([0.0, np.inf]), a=1, b=[np.inf, 0])
    assert (
        np.isnan(product["a"]) and fa.fuse(lambda a, b: a * b).backward(0, a=1, b=np.inf)["a"] == 0
    )


# At 0: the slope's limit, and whether it may be NaN instead.
POLES = [
    (lambda x: np.sqrt(x) ** 2, 1, True),
    (lambda x: np.cos(np.sqrt(x)), -0.5, True),
    (lambda x: np.sqrt(x) * np.sqrt(2 * x), 2**0.5, True),
    (lambda x: np.sqrt(x) - np.sqrt(np.sqrt(x)) ** 2, 0, True),
    (lambda x: (x**3) ** (1 / 3), 1, True),
    (lambda x: (x**1.5) ** (2 / 3), 1, True),
    (lambda x: np.sqrt(x * abs(x)), 1, True),
    (lambda x: np.sqrt(x * np.sqrt(x)), np.inf, True),
    (lambda x: np.exp(np.log(x)), 1, True),
    (lambda x: np.exp(np.log(x**3) / 3), 1, True),
    (lambda x: 1 / (1 / x), 1, True),
    (lambda x: np.arctan(1 / x), -1, True),
    (lambda x: 1 / (1 + x**-1.0), 1, True),
    (lambda x: 1 / x**3, -np.inf, True),
    (lambda x: fastact.sigmoid(fastact.logit(x)), 1, True),
    (lambda x: np.exp(np.log1p(x - 1)), 1, True),
    (lambda x: np.sign(x) * np.sqrt(abs(x)), np.inf, True),
    (lambda x: np.sqrt(x), np.inf, False),
    (lambda x: np.sqrt(-x), -np.inf, False),
    (lambda x: np.log(-x), -np.inf, False),
    (lambda x: np.sqrt(x) * (1 + np.sqrt(x)), np.inf, False),
    (lambda x: np.sqrt(x * x), 0, False),
    (lambda x: np.sqrt(1 - np.cos(x)), 0, False),
    (lambda x: (abs(x) ** 3) ** (1 / 3), 0, False),
    (lambda x: x * x**0.5, 0, False),
    (lambda x: x * np.sqrt(x) ** 3, 0, False),
    (lambda x: x / (1 + np.sqrt(x)), 1, False),
    (lambda x: np.sqrt(np.where(x > 1, x, 0)), 0, False),
    (lambda x: np.exp(-1 / np.maximum(x - 1, 0)), 0, False),
    (lambda x: np.where(x > 0, np.sqrt(x) ** 2, x), 1, False),
    (lambda x: np.maximum(np.cos(np.sqrt(x)), 2), 0, False),
]


@each_precision
@pytest.mark.parametrize(("function", "limit", "may_be_nan"), POLES)
def test_where_a_pole_meets_a_zero(fa, dtype, function, limit, may_be_nan):
    zero = np.zeros(1, dtype)
    for slope in fa.activation(function).grad(zero), fa.fuse(function).backward(1, x=zero)["x"]:
        assert slope[0] == pytest.approx(limit) or (may_be_nan and np.isnan(slope[0]))


def test_the_second_derivative_at_a_tip_is_not_made_up(fa):
    assert np.isnan(fa.activation(lambda x: np.cos(np.sqrt(x * x))).grad2(0.0))
    assert fa.activation(lambda x: np.sqrt(np.maximum(x, 0))).grad2(-1e-5) == 0


def test_the_tip_of_a_norm(fa):
    norm = fa.fuse(lambda a, b, p: (abs(a) ** p + abs(b) ** p) ** (1 / p))
    for p in (2, 3.0):
        assert norm.backward(1, a=[0.0], b=[0.0], p=p, wrt="a")["a"] == 0
    distance = fa.fuse(lambda a, b: np.sqrt((a - 1) ** 2 + b * b))
    assert_array_equal([*distance.backward(1, a=[1.0], b=[0.0]).values()], 0)


@pytest.mark.parametrize(
    ("activation", "gate", "up", "g", "expected"),
    [
        ("exponential", 89, 1e-3, 1e-3, 4.4896128e32),
        ("exponential", 170, 1e-30, 1e-30, 6.7617938e13),
        ("exponential", 89, 0, 1, 0),
        ("relu2", 3e38, 0.5, 0.25, 7.5e37),
        ("logit", 1e-40, 1e-3, 1e-3, 1.0000054e34),
        ("tanh", 0, 1e-30, 1e30, 1),
        ("softplus", -20, 1e25, 1e20, 2.0611536e36),
        (lambda x: np.exp(x), 89, 1e-3, 1e-3, 4.4896128e32),
    ],
)
def test_a_gates_gradient_where_only_a_part_overflows(fa, activation, gate, up, g, expected):
    unit = fa.get_gated(activation if isinstance(activation, str) else fa.activation(activation))
    assert_allclose(unit.backward(F32([g]), gate=F32([gate]), up=F32([up]))[0], expected, 1e-5)


def test_a_built_ins_backward_is_the_same_inside_a_formula(fa):
    inside = fa.fuse(lambda g, x: fastact.exponential.backward(g, x=x))
    assert_allclose(inside(F32([0.1]), F32([89])), 4.4896128e37, 1e-6)
    gradients = inside.backward(1.0, g=[2.0], x=[1.0])
    assert_allclose([*gradients.values()], [[np.e], [2 * np.e]])


@pytest.mark.parametrize(
    "negative",
    [lambda x: fastact.softplus(x, -1.0), lambda x: np.exp(x) / -0.0],
)
def test_a_value_that_is_seldom_negative_takes_its_own_branch(fa, negative):
    assert fa.activation(lambda x: np.where(negative(x) < 0, 2 * x, 5 * x)).grad(1.0) == 2
