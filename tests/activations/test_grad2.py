"""The second derivatives of activations, against mpmath."""

from functools import cache

import numpy as np
import pytest
from marks import each_activation, each_case, each_dtype, each_half_type, each_precision
from numpy.testing import assert_allclose, assert_array_equal
from probes import pickled

import fastact
from fastact._binding import core
from validation import bounds, curvature, oracle
from validation.bounds import assert_same_bits
from validation.samples import (
    F32,
    F64,
    PARAMETRIC,
    as_computed,
    defaults,
    factors,
    inputs,
    normal,
    spread,
    with_specials,
)

INF = np.inf


@cache
def second_on_samples(name, dtype, items):
    params, rng, info = dict(items), np.random.default_rng(6), np.finfo(dtype)
    # Where exp(-x), exp(-2x), exp(-x**2 / 2) and gelu_tanh's gate have just turned subnormal.
    depth = np.linspace(0, 12, 7) - np.log(info.tiny)
    tails = [depth, depth / 2, np.sqrt(2 * depth), np.cbrt(14 * depth) - 7.45 / np.cbrt(14 * depth)]
    for value in filter(None, params.values()):
        tails = [depth, depth * value, depth / value]
    marked = np.concatenate([[0, 1, 3, 0.75 * info.tiny, np.sqrt(info.tiny), info.max], *tails])
    drawn = rng.choice(inputs(name, dtype, params), 40 if params else 300, replace=False)
    x = np.concatenate([marked, -marked, drawn]).astype(dtype)
    return x, bounds.grad2(name, x, params)


@each_precision
@each_case()
def test_within_the_bound(fa, name, params, dtype):
    x, bound = second_on_samples(name, dtype, tuple(params.items()))
    bound.check(fa.get(name).grad2(x, **params), at=x)


@each_precision
@each_case()
def test_in_a_formula_with_constant_parameters(name, params, dtype):
    x, bound = second_on_samples(name, dtype, tuple(params.items()))
    slope = fastact.activation(lambda x: fastact.get(name).grad(x, **params))
    bound.check(slope.grad(x), at=x)
    second = fastact.activation(lambda x: fastact.get(name).grad2(x, **params))
    bound.check(second(x), at=x)


@cache
@np.errstate(all="ignore")
def second_limits(name, dtype, items):
    params = as_computed(name, dtype, dict(items))
    limits = oracle.second(name, np.array([INF, -INF]), params).astype(dtype)
    if params.get("epsilon"):  # a wave has none
        limits[1] = np.nan
    return limits


@each_precision
@each_case()
def test_nan_and_infinities(fa, name, params, dtype):
    got = fa.get(name).grad2(np.array([np.nan, INF, -INF], dtype), **params)
    assert_array_equal(got, [np.nan, *second_limits(name, dtype, tuple(params.items()))])


@each_precision
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("elu", "alpha"),
        ("celu", "alpha"),
        ("softplus", "beta"),
        ("inverse_softplus", "beta"),
        ("swish", "beta"),
        ("squareplus", "b"),
    ],
)
@pytest.mark.parametrize("reach", [-0.95, -0.5, 0.5, 0.95])
def test_an_extreme_parameter(api, name, key, reach, dtype):
    top = np.finfo(dtype).maxexp
    value, t = 2 ** (reach * top), np.linspace(-1.4 * top, 1.4 * top, 16)
    with np.errstate(over="ignore"):
        x = np.concatenate([t, t * value, t / value, factors(30, F64, (-top, top))]).astype(dtype)
    x = x[np.isfinite(x)]
    bounds.grad2(name, x, {key: value}).check(api.get(name).grad2(x, value), at=x)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("silu", 45, -1.230883e-18),
        ("silu", -45, -1.230883e-18),
        ("selu", -1e-200, 1.7580993),
        ("selu", 0, 1.7580993),
        ("relu2", 0, 0),
        ("elu", 0, 1),
        ("celu", 0, 1),
        ("sine_relu", 0, 0.0025),
        ("sparse_plus", -1, 0),
        ("sparse_plus", 1, 0),
        ("hard_swish", -3, 0),
        ("hard_swish", 3, 0),
        ("softsign", 0, 0),
        ("logit", 0, -INF),
        ("logit", 1, INF),
        ("logit", 2, np.nan),
    ],
)
def test_known_second_derivatives(fa, name, x, expected):
    x, expected = np.array([x], F64), pytest.approx([expected], rel=1e-6, abs=0, nan_ok=True)
    assert fa.get(name).grad2(x) == expected
    assert oracle.second(name, x, defaults(name)).astype(F64) == expected


@each_precision
@each_activation
def test_the_sweeps_worst_inputs(isa, name, dtype):
    record = curvature.record(name)
    assert record, f"run python -m validation.sweep --write --form grad2 {name}"
    worst = record.worst["grad2", dtype.name]
    x = np.array([float(at or 1) for at in (worst.at, worst.share_at)], dtype)
    bounds.grad2(name, x, {}).check(fastact.get(name).grad2(x), at=x)


@each_precision
@each_activation
def test_instruction_sets_with_fma_agree(use_isa, name, dtype):
    if len(isas := list(filter(bounds.has_fma, core.supported_isas()))) < 2:
        pytest.skip("needs two instruction sets with FMA")
    x, second = with_specials(spread(dtype)), fastact.get(name).grad2
    use_isa(isas[0])
    expected = second(x)
    for isa in isas[1:]:
        use_isa(isa)
        assert_same_bits(second(x), expected, isa)


@each_half_type
@each_activation
def test_a_half_type_is_float32_rounded_once(isa, name, dtype):
    x, second = np.arange(0, 2**16, 7, dtype=np.uint16).view(dtype), fastact.get(name).grad2
    with np.errstate(all="ignore"):
        expected = second(x.astype(F32)).astype(dtype)
    assert_same_bits(second(x), expected)


@each_precision
@pytest.mark.parametrize("name", PARAMETRIC)
@pytest.mark.parametrize("shape", [(5, 6), (300, 200)])  # a large call hoists work on parameters
def test_parameters_as_arrays_by_position_and_bound(name, shape, dtype):
    x, odd, second = normal(shape, dtype), np.arange(shape[1]) % 2, fastact.get(name).grad2
    first, other = ({key: v + step for key, v in defaults(name).items()} for step in (0.25, 0.5))
    arrays = {key: np.where(odd, other[key], first[key]) for key in first}
    expected = np.where(odd, second(x, **other), second(x, **first))
    assert_same_bits(second(x, **arrays), expected)
    assert_same_bits(second(x, *arrays.values()), expected)
    assert_same_bits(fastact.get(name, **arrays).grad2(x), expected)
    assert_same_bits(fastact.get(name, **first).grad2(x, **arrays), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.softplus.grad2(1.0, 0),
        lambda api: api.softplus.grad2(np.ones(2), [1, 0]),
        lambda api: api.activation(lambda x: api.softplus.grad2(x, 0)),
    ],
    ids=["number", "array", "in a formula"],
)
def test_a_parameter_outside_its_domain_is_refused(api, call):
    with pytest.raises(ValueError, match="beta"):
        call(api)


@each_dtype
@pytest.mark.parametrize("name", ["relu", "mish", "exponential"])
def test_out(fa, name, dtype):
    x, second = normal((9, 70), dtype, spread=1), fa.get(name).grad2
    expected, out = second(x), np.ones((70, 18), dtype).T[::2]
    assert second(x, out=out) is out
    assert_same_bits(out, expected)
    assert second(x, out=x) is x
    assert_same_bits(x, expected)


def test_numbers_lists_and_integers(api):
    assert api.relu2.grad2(3) == 2 and np.ndim(api.relu2.grad2(3.0)) == 0
    assert_same_bits(api.relu2.grad2([-1, 1]), np.array([0.0, 2.0]))


def test_containers_come_back():
    pd, x = pytest.importorskip("pandas"), normal(4)
    expected = fastact.gelu.grad2(x)
    series = fastact.gelu.grad2(pd.Series(x, index=list("abcd")))
    pd.testing.assert_series_equal(series, pd.Series(expected, index=list("abcd")))
    masked = fastact.gelu.grad2(np.ma.array(x, mask=[0, 1, 0, 0]))
    assert_same_bits(masked.compressed(), expected[[0, 2, 3]])


@fastact.activation
def snake(x, alpha):
    return x + np.sin(alpha * x) ** 2 / alpha


each_kind = pytest.mark.parametrize(
    "activation",
    [
        fastact.gelu,
        fastact.reference.gelu,
        fastact.get("swish", beta=np.arange(8.0)),
        fastact.get(snake, alpha=0.5),
        fastact.activation(lambda x: x**3),
    ],
    ids=["plain", "reference", "bound", "traced", "lambda"],
)


@each_kind
def test_dask_stays_lazy(activation):
    da, x = pytest.importorskip("dask.array"), normal((6, 8))
    lazy = activation.grad2(da.from_array(x, (4, 3)))
    assert lazy.chunks == ((4, 2), (3, 3, 2))
    assert_same_bits(lazy.compute(scheduler="synchronous"), activation.grad2(x))


@each_kind
def test_pickling(activation):
    x = normal((6, 8))
    assert_same_bits(pickled(activation.grad2)(x), activation.grad2(x))


@each_precision
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("mish", lambda x: x * np.tanh(np.log1p(np.exp(x)))),
        ("silu", lambda x: x / (1 + np.exp(-x))),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("softplus", lambda x: np.logaddexp(x, 0)),
        ("elu", lambda x: np.where(x > 0, x, np.expm1(x))),
        ("relu2", lambda x: np.where(x > 0, x, 0) ** 2),
        ("relu", lambda x: np.maximum(x, 0)),
        ("identity", lambda x: x),
        ("gelu", lambda x: fastact.gelu(x)),
    ],
)
def test_a_textbook_formula_has_the_built_ins_second_derivative(fa, name, formula, dtype):
    """Its terms cancel, so the error is in the ULP of 1."""
    x = np.linspace(-8, 8, 33, dtype=dtype)
    exact = oracle.second(name, x, defaults(name))
    bounds.of_terms(exact, np.ones_like(exact), dtype).check(fa.activation(formula).grad2(x), at=x)


@each_precision
@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x * np.tanh(np.exp(x)),
        lambda x: 1 / (1 + np.exp(-x)),
        lambda x: x / (1 + np.exp(-x)),
        lambda x: np.where(x > 1e4, np.sqrt(x), 0),
    ],
    ids=["telu", "sigmoid", "silu", "root"],
)
def test_an_overflow_or_a_nan_inside_does_not_reach_a_flat_tail(fa, formula, dtype):
    x = np.array([-1000, -100, -50, 50, 100, 1000], dtype)
    assert_allclose(fa.activation(formula).grad2(x), 0, atol=1e-18)


@pytest.mark.parametrize(
    "formula",
    [
        *(np.square, np.sqrt, np.reciprocal, np.exp, np.expm1, np.log, np.log1p, np.tanh),
        *(np.sin, np.cos, np.arctan, "erf", "erfc", "ndtr", "expit"),
        *(lambda x: x**3, lambda x: x**-2, lambda x: x**x, lambda x: 2**x, lambda x: x / (3 + x)),
        *(lambda x: np.logaddexp(x, 1), lambda x: np.logaddexp(-x, x)),
    ],
)
@np.errstate(all="ignore")
def test_each_word_where_its_slope_changes_method(formula):
    if isinstance(formula, str):
        formula = getattr(pytest.importorskip("scipy.special"), formula)
    x, h = np.array([-2, -1, -0.5, 0, 0.5, 1, 2]), 1e-4
    differences = (formula(x + h) - 2 * formula(x) + formula(x - h)) / h**2
    smooth = np.isfinite(differences)
    got = fastact.activation(lambda x: formula(x)).grad2(x[smooth])
    assert_allclose(got, differences[smooth], rtol=1e-6, atol=1e-6)


def test_a_users_parameters_and_grad2_in_another_formula():
    x, alpha = normal((6, 8), F64), np.arange(1.0, 9)
    expected = 2 * alpha * np.cos(2 * alpha * x)
    assert_allclose(snake.grad2(x, alpha), expected, atol=1e-13)
    assert_allclose(fastact.fuse(lambda u, a: snake.grad2(u, a))(x, alpha), expected, atol=1e-13)


@pytest.mark.parametrize("name", curvature.CURVED)
def test_a_formula_with_grad2_has_the_third_derivative(name):
    second, h = fastact.get(name).grad2, 1e-6
    x = np.array([-2.5, -0.7, 0.2, 0.6, 2.5])
    if name in ("sigmoid", "tanh", "tanh_shrink", "softplus", "gelu_tanh", "mish", "squareplus"):
        x = np.append(x, [0, 2])  # where their rules change branch
    x = x[~np.isnan(second(x))]
    third = fastact.activation(lambda x: second(x)).grad(x)
    assert_allclose(third, (second(x + h) - second(x - h)) / (2 * h), rtol=1e-7, atol=1e-8)
