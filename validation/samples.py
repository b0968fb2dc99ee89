"""The dtypes, parameters and inputs that the tests and the tools run over."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastact import Activation
from fastact._functions.activations import ACTIVATIONS, DESCRIPTIONS
from fastact._functions.vocabulary import INVERTIBLE, NON_NEGATIVE

Array = NDArray[Any]
Params = dict[str, float]
Shape = int | tuple[int, ...]

F16, BF16, F32, F64 = map(np.dtype, (np.float16, ml_dtypes.bfloat16, np.float32, np.float64))
FULL, HALF = (F32, F64), (F16, BF16)

FROM_Y = [name for name in ACTIVATIONS if DESCRIPTIONS[name].from_y]
LEARNABLE = [name for name in ACTIVATIONS if DESCRIPTIONS[name].learnable]
PARAMETRIC = [name for name in ACTIVATIONS if DESCRIPTIONS[name].parameters]


def normal(
    shape: Shape, dtype: np.dtype = F32, spread: float = 3.0, seed: int | np.random.Generator = 0
) -> Array:
    return np.asarray(spread * np.random.default_rng(seed).standard_normal(shape)).astype(dtype)


def factors(
    shape: Shape, dtype: np.dtype, octaves: tuple[float, float], seed: int | np.random.Generator = 1
) -> Array:
    """Numbers of either sign, whose sizes are spread over a range of powers of 2."""
    rng = np.random.default_rng(seed)
    return (rng.choice([-1, 1], shape) * 2 ** rng.uniform(*octaves, shape)).astype(dtype)


def defaults(name: str) -> Params:
    return {parameter.name: parameter.default for parameter in DESCRIPTIONS[name].parameters}


def as_computed(name: str, dtype: np.dtype, params: Params) -> Params:
    """Every parameter, rounded as a function of `dtype` rounds it."""
    return {key: float(dtype.type(value)) for key, value in (defaults(name) | params).items()}


def _other_parameters(name: str) -> Iterator[Params]:
    """Each parameter in turn made zero, negative, small, ordinary and large."""
    parameters = DESCRIPTIONS[name].parameters
    for parameter in parameters:
        key, default, domain = parameter.name, parameter.default, parameter.domain
        for value in (0.0, -0.3, 0.001, 1.702, 1e4):
            values = defaults(name) | {key: value}
            refused = (
                (domain is INVERTIBLE and value == 0)
                or (domain is NON_NEGATIVE and value < 0)
                or any(values[p.name] > values[p.at_most] for p in parameters if p.at_most)
            )
            if value != default and not refused:
                yield {key: value}


# An activation's name, and the parameters to give it.
CASES = [(name, params) for name in ACTIVATIONS for params in ({}, *_other_parameters(name))]


def landmarks(dtype: np.dtype) -> Array:
    """Where, on either side of 0, a curve has a kink or a zero, or a kernel changes its method."""
    info, ln2 = np.finfo(dtype), math.log(2)
    kinks = [0, 0.5, 1, 3, 6]
    flat_points = [0.7517915246935645, 0.7524614220710163, 1.1924312145154952, 1.278464542761074]
    switches = [0.25, 1 / 3, 2 / 3, 1.5, 24, 44, 2048, 2**24]
    # Where exp overflows, turns subnormal and vanishes; the same for exp(2x) and exp(x**2 / 2).
    limits = ln2 * np.array([info.maxexp, -info.minexp, info.nmant - info.minexp + 1])
    # The reduction of exp's argument steps at multiples of ln 2 / 2.
    steps = [*range(1, 9), *np.random.default_rng(2).integers(9, 2 * info.maxexp, 8)]
    return np.concatenate(
        [
            kinks + flat_points + switches,
            [info.tiny, math.sqrt(info.max), info.max, -math.log(info.eps)],
            *(limits, limits / 2, np.sqrt(2 * limits), np.multiply(steps, ln2 / 2)),
        ]
    )


def _around(
    points: ArrayLike, dtype: np.dtype, rng: np.random.Generator, neighbours: int, scattered: int
) -> Array:
    """Each point, the floats next to it, and others at distances of every size."""
    points = np.asarray(points).astype(dtype)
    found, below, above = [points], points, points
    for _ in range(neighbours):
        below = np.nextafter(below, dtype.type(-np.inf))
        above = np.nextafter(above, dtype.type(np.inf))
        found += [below, above]
    shape = (scattered, len(points))
    offsets = rng.choice([-1, 1], shape) * 2 ** rng.uniform(-np.finfo(dtype).nmant, -2, shape)
    return np.concatenate([*found, (points * (1 + offsets)).ravel()])


def _finite(parts: Sequence[Array], dtype: np.dtype) -> Array:
    x = np.concatenate(parts).astype(dtype)
    x = x[np.isfinite(x)]
    x.flags.writeable = False
    return x


@cache
@np.errstate(all="ignore")
def spread(dtype: np.dtype) -> Array:
    """Finite inputs of every exponent, packed around each landmark.

    There are fewer in float64, because mpmath has to judge them.
    """
    info, rng = np.finfo(dtype), np.random.default_rng(3)
    density = 8 if dtype == F32 else 1
    exponents = np.repeat(np.arange(info.minexp - info.nmant, info.maxexp), density)
    signs = (-1) ** np.arange(len(exponents))
    marked, reach = landmarks(dtype), 0.75 * info.maxexp
    parts = [
        np.ldexp(signs * rng.uniform(1, 2, len(exponents)), exponents),
        _around([*marked, *-marked], dtype, rng, density, 4 * density),
        factors(200 * density, dtype, (-info.nmant - 2, 7)),
        rng.uniform(0, 1, 100 * density),
        rng.normal(0, 3, 400 * density),
        rng.uniform(-45, 45, 150 * density),
        rng.uniform(-reach, reach, 100 * density),
        # Here exp(x) is subnormal, while x * exp(x) may not be.
        math.log(info.tiny) - rng.uniform(0, 8, 30 * density),
    ]
    return _finite(parts, dtype)


@np.errstate(all="ignore")
def inputs(name: str, dtype: np.dtype, params: Params) -> Array:
    """Finite inputs for an activation, whose parameters may move and stretch its landmarks."""
    if not params:
        return spread(dtype)
    rng, reach = np.random.default_rng(4), 0.75 * np.finfo(dtype).maxexp
    density = 10 if dtype == F32 else 1
    parts = [rng.choice(spread(dtype), 200 * density)]
    corners = [0, np.finfo(dtype).max]
    for value in filter(None, params.values()):
        t = np.append(rng.normal(0, 3, 30 * density), rng.uniform(-reach, reach, 30 * density))
        parts += [t * value, t / value]
        corners.append(value)
    if name == "hard_sigmoid":
        alpha, beta = as_computed(name, dtype, params).values()
        corners += list(np.divide([beta, 1 - beta], alpha))
    parts.append(_around([*corners, *np.negative(corners)], dtype, rng, 2, 2 * density))
    return _finite(parts, dtype)


def with_specials(x: Array) -> Array:
    return np.append(x, np.array([np.nan, np.inf, -np.inf, 0.0, -0.0]).astype(x.dtype))


def operands(name: str, dtype: np.dtype, params: Params) -> tuple[Array, Array]:
    """g and x for comparing bits; in a half type, x is every number."""
    if dtype in HALF and not params:
        x = np.arange(2**16, dtype=np.uint16).view(dtype)
    else:
        with np.errstate(all="ignore"):
            x = with_specials(inputs(name, F64 if dtype == F64 else F32, params)).astype(dtype)
    return factors(len(x), dtype, (-4, 4)), x


def forms(activation: Activation) -> dict[str, Callable[..., Array]]:
    """Each elementwise form of an activation, as a function of g, x and keywords."""
    found = {
        "value": lambda g, x, **keywords: activation(x, **keywords),
        "grad": lambda g, x, **keywords: activation.grad(x, **keywords),
        "backward": lambda g, x, **keywords: activation.backward(g, x=x, **keywords),
    }
    if activation.accepts_y:
        found["from y"] = lambda g, y, **keywords: activation.backward(g, y=y, **keywords)
    return found
