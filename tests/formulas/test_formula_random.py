"""Random functions against the same functions run by NumPy, which knows nothing of tracing."""

import numpy as np
import pytest
from marks import each_precision
from numpy.testing import assert_array_equal
from random_functions import CHOICES, EXACT, SMOOTH, STEPPING, RandomFunction, random_arguments

import fastact as fa
from validation.bounds import assert_same_bits

COUNT = 120


def decorated_and_plain(random, decorator, method):
    if not method:
        return decorator(random.function), random.function
    members = {"decorated": decorator(random.function), "plain": random.function}
    layer = type("Layer", (), members)()
    layer.__dict__ = vars(random.settings)
    return layer.decorated, layer.plain


@each_precision
@pytest.mark.parametrize("method", [False, True], ids=["function", "method"])
def test_arithmetic_has_numpys_bits(isa, dtype, method):
    for seed in range(COUNT):
        exact = seed % 4 != 3  # which zero a tie of zeros gives differs between NumPy's builds
        random = RandomFunction(
            seed, EXACT + STEPPING * (seed % 2) if exact else EXACT + CHOICES * 3, method=method
        )
        decorated, plain = decorated_and_plain(random, (fa.fuse, fa.activation)[seed % 2], method)
        rng = np.random.default_rng(seed)
        for size in (70, 70, 2100):
            arguments = random_arguments(rng, dtype, size)
            with np.errstate(all="ignore"):
                expected = plain(**arguments)
            got = decorated(**arguments)
            if exact:
                assert_same_bits(got, expected, random.source)
            else:
                finite = np.isfinite(expected) & np.isfinite(got) & (expected != 0)
                assert_array_equal(got[finite], expected[finite], random.source)
            random.change()


@np.errstate(all="ignore")
def differences(function, arguments, name):
    """The slope by central differences, and where two steps and both sides agree on it."""

    def at(step):
        return function(**arguments | {name: arguments[name] + step})

    steps = 1e-5, 2e-6
    sides = [(at(sign * h) - at(0)) / (sign * h) for h in steps for sign in (1, -1)]
    slope = (sides[2] + sides[3]) / 2
    agreed = np.ptp(sides, axis=0) < 1e-3 * (1 + abs(slope))
    return slope, agreed & (abs(at(0)) < 1e3) & (abs(slope) < 1e3)


@pytest.mark.parametrize("method", [False, True], ids=["function", "method"])
@pytest.mark.parametrize("on_grid", [False, True], ids=["anywhere", "on ties"])
def test_derivatives_are_those_of_the_plain_function(method, on_grid):
    """On the grid, `where` and `abs` take one side where the function is smooth all the same, so
    the words there are those with a rule for ties and poles."""
    words = EXACT + CHOICES * 2 + SMOOTH * 2 + STEPPING
    if on_grid:
        words = [w for w in EXACT + SMOOTH if "{c}" not in w and "abs" not in w]
    judged = total = 0
    for seed in range(COUNT):
        random = RandomFunction(seed, words, 4, method)
        fused, plain = decorated_and_plain(random, fa.fuse, method)
        rng = np.random.default_rng(seed)
        for _ in range(2):
            arguments = random_arguments(rng, np.float64, 12, on_grid)
            for name in ("x", "z", "p"):
                slope, sure = differences(plain, arguments, name)
                got = np.array([fused.backward(g, wrt=name, **arguments)[name] for g in np.eye(12)])
                got = got if name == "p" else got.diagonal()
                sure &= ~np.isnan(got) if on_grid else True
                wrong = sure & ~(abs(got - slope) <= 1e-4 * (1 + abs(slope)))
                assert not wrong.any(), (seed, name, got[wrong], slope[wrong], random.source)
                judged, total = judged + sure.sum(), total + sure.size
            random.change()
    assert judged > total / 2


def test_a_tie_has_the_mean_of_the_two_sides_slopes():
    for seed in range(COUNT):
        rng = np.random.default_rng(seed)
        keep, (a, b, c) = rng.choice([np.maximum, np.minimum]), rng.integers(-3, 4, 3) / 2

        def function(x, keep=keep, a=a, b=b, c=c):
            return np.tanh(keep(a * x + c, np.sin(b * x) + c)) + x * x

        mean = (function(1e-7) - function(-1e-7)) / 2e-7
        assert fa.activation(function).grad(0.0) == pytest.approx(mean, abs=1e-6)
