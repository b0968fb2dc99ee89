"""Traced formulas give NumPy's values, and the derivatives that dual numbers do."""

import itertools
import random

import numpy as np
import pytest
from formulas import DIFFERENTIABLE, NUMPY_WORDS, WORDS, RandomFormula
from marks import each_precision
from mpmath import mp
from numpy.testing import assert_allclose, assert_array_equal

import fastact
from fastact._binding.core import supported_isas
from validation import oracle
from validation.oracle import Dual

F32 = np.float32
NOISE = 2.0**-30  # of each step, in the runs that show how much a formula magnifies errors
COARSE = 2.0**-20  # more than float32 errs in a step, so it crosses any jump that float32 may


@pytest.fixture
def everywhere(use_isa):
    """A function fused for the reference, and then for each instruction set in turn."""

    def fused(function):
        yield fastact.reference.fuse(function)
        compiled = fastact.fuse(function)
        for isa in supported_isas():
            use_isa(isa)
            yield compiled

    return fused


def count_close(got, runs, note):
    """`runs` has the exact results, and then noisy ones. Returns how many could be judged."""
    with np.errstate(all="ignore"):
        exact, spread = runs[0], abs(runs[1:] - runs[0]).max(0) / NOISE
        judged = spread < 1e3 * (1 + abs(exact))  # not near a jump, and not NaN
        bound = 32 * np.finfo(got.dtype).eps * (spread + abs(exact)) + 1e-30
        wrong = judged & ~(abs(got - exact) <= bound)
    assert not wrong.any(), (note, np.argwhere(wrong)[0], got[wrong], exact[wrong])
    return judged.sum()


@np.errstate(all="ignore")
def away_from_jumps(runs, coarse):
    """NaN where coarse noise does far more than the fine noise foretells."""
    foretold = abs(runs[1:] - runs[0]).max(0) / NOISE + abs(runs[0])
    return np.where(abs(coarse - runs[0]).max(0) / COARSE <= 8 * foretold, runs, np.nan)


def test_random_values(everywhere):
    judged = total = 0
    sizes = np.array([0] + [NOISE] * 12 + [COARSE] * 12)[:, None]
    for seed in range(2 * len(WORDS)):
        formula, rng = RandomFormula(seed, WORDS), np.random.default_rng(seed)
        inputs = rng.normal(0.5, 1.5, (3, 70)).astype(F32)
        extreme = np.zeros((25, 70), bool)

        def read(value, rng=rng, extreme=extreme):
            noise = rng.uniform(-1, 1, (25, 70))
            noise[2::2] = -noise[1::2]  # so a point that is on a jump falls to both sides
            value = value * (1 + sizes * noise)
            extreme[...] |= ~((value == 0) | ((abs(value) > 1e-12) & (abs(value) < 1e12)))
            return value

        with np.errstate(all="ignore"):
            values = formula.values(inputs.astype(float), read)
            runs = np.stack([read(values[k]) for k in formula.results], 1)
        runs[:, :, extreme.any(0)] = np.nan
        fine, coarse = runs[:13], runs[13:]
        for fused in everywhere(formula):
            for dtype, judge in (F32, away_from_jumps(fine, coarse)), (np.float64, fine):
                judged += count_close(np.array(fused(*inputs.astype(dtype))), judge, formula)
                total += runs[0].size
    assert judged > total / 2


@pytest.mark.parametrize("part", range(2))
def test_random_derivatives(everywhere, part):
    judged = total = 0
    for seed in range(part, len(DIFFERENTIABLE), 2):
        formula, rng = RandomFormula(seed, DIFFERENTIABLE, 6), random.Random(seed)
        inputs = np.random.default_rng(seed).normal(0.75, 1, (3, 4)).astype(F32)
        noises = [lambda: 1] + [lambda rng=rng: 1 + NOISE * rng.uniform(-1, 1)] * 5
        with mp.workprec(100):
            runs = [
                [[formula.slopes(point, by, noise) for point in inputs.T] for by in range(3)]
                for noise in noises
            ]
        for fused, dtype in ((f, dtype) for f in everywhere(formula) for dtype in (F32, float)):
            named = dict(zip("abc", inputs.astype(dtype), strict=True))
            each = [[*fused.backward(g, **named).values()] for g in [(1.0, None), (None, 1.0)]]
            got = np.moveaxis(each, 0, -1)
            judged += count_close(got, np.array(runs), formula)
            total += got.size
    assert judged > total / 2


@each_precision
@pytest.mark.parametrize("name", NUMPY_WORDS)
def test_special_values_are_numpys(everywhere, name, dtype):
    arity, word, _ = NUMPY_WORDS[name]
    numbers = [0.0, -0.0, 1, -1, 0.5, -2, 3, np.inf, -np.inf, np.nan]
    inputs = np.array(list(itertools.product(numbers, repeat=arity)), dtype).T.copy()
    with np.errstate(all="ignore"):
        expected = word(*inputs)
    spelled = [lambda a: word(a), lambda a, b: word(a, b), lambda a, b, c: word(a, b, c)]
    spelled.append(lambda a, b, c, d: word(a, b, c, d))
    for fused in everywhere(spelled[arity - 1]):
        assert_allclose(fused(*inputs), expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("constant", [0.0, -0.0, 1.0, -1.0, 3.0, np.inf, -np.inf, np.nan])
def test_simplifying_keeps_special_values(everywhere, constant):
    def formula(x):
        c = constant
        return x + c, x - c, c - x, x * c, x / c, np.maximum(c, x), np.minimum(x, c), c**x

    x = np.array([0.0, -0.0, 1, -1, 2, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        expected = np.array(formula(x))
    signed = ~np.isnan(expected[:5])
    for fused in everywhere(formula):
        got = np.array(fused(x))
        assert_allclose(got, expected, rtol=1e-15)
        assert_array_equal(np.signbit(got[:5][signed]), np.signbit(expected[:5][signed]))


def test_a_number_is_rounded_as_numpy_rounds_it(fa):
    assert fa.activation(lambda x: x > 0.1)(F32(0.1)) == 0


def test_powers(fa):
    def at(function, x):
        return fa.activation(function)(F32(x))

    assert (at(lambda x: x**3, -2), at(lambda x: x**-2, -2)) == (-8, 0.25)
    assert np.isnan(at(lambda x: x**0.5, -2))
    assert fa.activation(lambda x: x**2).grad(F32(0)) == 0
    variable = fa.activation(lambda x, n: x**n)
    assert_array_equal(variable.grad(np.zeros(4), [0, 1, 2, 0.5]), [0, 1, 0, np.inf])
    assert_allclose(variable.grad(np.full(2, -2.0), [3, -2]), [12, 0.25], rtol=1e-15)
    assert variable.backward_with_params(1.0, x=0.0, n=2.0)[1]["n"] == 0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.where(x > 0, np.sqrt(x), 0),
        lambda x: np.where(x <= 0, 1, np.log(x) / x),
        lambda x: np.where(x > 0, np.exp(1 / x + np.log(x)), 0) * 3,
        lambda x: np.sqrt(np.maximum(x - 0.5, 0)),
        lambda x: np.log(np.clip(x, 0.5, 2)),
        lambda x: np.minimum(1 / (x * (x + 1)) ** 2, 5),
    ],
)
def test_the_other_branch_does_not_reach_the_slope(fa, function):
    assert_array_equal(fa.activation(function).grad(np.array([-1, 0], F32)), 0)


def test_the_other_branch_does_not_reach_a_parameters_gradient(fa):
    root = fa.activation(lambda x, a: np.where(x > 0, a * np.sqrt(x), 0))
    assert root.backward_with_params(1.0, x=[-1.0, 0, 4], a=3.0)[1] == {"a": 2}


def test_a_built_in_contributes_its_own_slope(fa):
    def wrapped(own):
        return fa.activation(lambda x: own(x))

    x = np.linspace(-30, 30, 201, dtype=F32)
    for name in fa.ACTIVATIONS:
        assert_array_equal(wrapped(fa.get(name)).grad(x), fa.get(name).grad(x), name)


def test_a_built_in_has_the_same_value_as_a_word_as_it_has_alone(fa):
    def alone_and_interpreted(own):
        return fa.activation(lambda x: own(x)), fa.fuse(lambda x: own(x))

    x = np.linspace(-30, 30, 201, dtype=F32)
    for name in fa.ACTIVATIONS:
        for traced in alone_and_interpreted(fa.get(name)):
            assert_array_equal(traced(x), fa.get(name)(x), name)


def test_overflow_in_telu_and_the_logistic_function(fa):
    assert fa.activation(lambda x: x * np.tanh(np.exp(x))).grad(F32(100)) == 1
    slope = fa.activation(lambda x: 1 / (1 + np.exp(-x))).grad(F32(-100))
    assert slope == (0 if fa is fastact else F32(np.exp(-100)))  # float64 does not overflow


class Duals:
    exp, expm1, log, log1p, sqrt, tanh = (
        staticmethod(getattr(oracle, name))
        for name in ["exp", "expm1", "log", "log1p", "sqrt", "tanh"]
    )
    minimum = min
    arctan = staticmethod(DIFFERENTIABLE["arctan"][2])
    power = staticmethod(DIFFERENTIABLE["**"][2])


# Of z = a * x. `m` has the words, and n is 0.5.
OVERFLOWING = {
    "logistic": lambda m, z, n: 1 / (1 + m.exp(-z)),
    "silu": lambda m, z, n: z / (1 + m.exp(-z)),
    "ratio": lambda m, z, n: m.exp(z) / (1 + m.exp(z)),
    "softplus": lambda m, z, n: m.log(1 + m.exp(z)),
    "softplus by log1p": lambda m, z, n: m.log1p(m.exp(z)),
    "mish": lambda m, z, n: z * m.tanh(m.log1p(m.exp(z))),
    "tanh by expm1": lambda m, z, n: 1 - 2 / (m.expm1(2 * z) + 2),
    "tanh by halves": lambda m, z, n: (m.exp(z) - m.exp(-z)) / (m.exp(z) + m.exp(-z)),
    "sech": lambda m, z, n: 2 / (m.exp(z) + m.exp(-z)),
    "arctan": lambda m, z, n: z * m.arctan(m.exp(z)),
    "root": lambda m, z, n: z / m.sqrt(1 + m.exp(-z)),
    "fixed power": lambda m, z, n: m.power(1 + m.exp(-z), -0.5),
    "richards": lambda m, z, n: m.power(1 + m.exp(-z), -n),
    "capped": lambda m, z, n: z * m.minimum(m.exp(z), 6),
    "squared": lambda m, z, n: m.log(1 + m.exp(z) * m.exp(z)),
}


@each_precision
@pytest.mark.parametrize("name", OVERFLOWING)
def test_overflow_inside_leaves_the_derivatives_right(everywhere, name, dtype):
    formula, info = OVERFLOWING[name], np.finfo(dtype)
    edge = np.log(float(info.max))
    z = np.array([edge / 2 - 0.1, edge - 8, edge - 2, edge - 0.1, edge + 0.1, 1.5 * edge])
    x, a = (np.concatenate([z, -z]) / 16).astype(dtype), np.full(12, 16, dtype)
    with mp.workprec(80):
        by_x = [oracle.lift(formula(Duals, Dual(mp.mpf(float(p)), 1) * 16, 0.5)) for p in x]
    values, slopes = np.array([(float(y.v), float(y.d)) for y in by_x]).T
    # A slope that a difference of values of size 1 gives is right only to their rounding.
    floor = 64 * info.eps if name in ("ratio", "tanh by halves") else 1e4 * float(info.tiny)
    for fused in everywhere(lambda x, a, n=0.5: formula(np, a * x, n)):
        right = np.isclose(fused(x, a), values, rtol=1e-5, atol=1e4 * float(info.tiny))
        gradients = fused.backward(1.0, x=x, a=a, wrt=("x", "a"))
        assert right.sum() >= 7
        assert_allclose(gradients["x"][right], slopes[right], rtol=1e-5, atol=floor)
        assert_allclose(gradients["a"][right], (slopes * x / 16)[right], rtol=1e-5, atol=3 * floor)


def test_an_exponential_of_an_exponential(fa):
    gompertz = fa.activation(lambda x, a=2.0: x * np.exp(-np.exp(-a * x)))
    dx, gradients = gompertz.backward_with_params(1.0, x=np.array([-100, -44.3, 100], F32))
    assert_array_equal(dx, [0, 0, 1])
    assert gradients == {"a": 0}
