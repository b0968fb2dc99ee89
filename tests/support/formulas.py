"""Traced functions for the tests: some well-known ones, and random ones from all the words."""

import math
import operator
import random
from functools import partial

import numpy as np
from mpmath import mp
from scipy import special

import fastact as fa
from fastact._functions.gated import GATES
from validation import oracle
from validation.oracle import Dual, lift, primitive


@fa.activation
def telu(x):
    return x * np.tanh(np.exp(x))


@fa.activation
def snake(x, alpha=1.0):
    return x + np.sin(alpha * x) ** 2 / alpha


@fa.activation
def long_chain(x):
    for _ in range(300):
        x = abs(x - 0.01)
    return x


@fa.fuse
def rotate(a, b, angle):
    return a * np.cos(angle) - b * np.sin(angle), a * np.sin(angle) + b * np.cos(angle)


@fa.fuse
def outer(x, row, column):
    return x * np.tanh(row * column)


@fa.fuse
def lstm_cell(i, f, u, o, c):
    c = fa.sigmoid(f) * c + fa.sigmoid(i) * fa.tanh(u)
    return fa.sigmoid(o) * fa.tanh(c), c


def pick(condition, a, b):
    return a if condition else b


def power(a, b):
    return oracle.exp(oracle.log(a) * b)


def whole_power(n):
    return primitive(lambda x: x**n, lambda x, y: n * x ** (n - 1))


def built_in(name):
    """fastact's function on symbols, and the reference's on arrays."""

    def apply(*values):
        plain = all(issubclass(type(value), np.ndarray | np.generic) for value in values)
        return operator.attrgetter(name)(fa.reference if plain else fa)(*values)

    return apply


def definition(name):
    params = {key: lift(value) for key, value in fa.get(name).params.items()}
    return partial(oracle.DEFINITIONS[name], **params)


def gated(gate):
    return lambda a, b: lift(definition(gate)(a)) * b


erf = primitive(mp.erf, lambda x, y: 2 * mp.exp(-x * x) / mp.sqrt(mp.pi))
erfc = primitive(mp.erfc, lambda x, y: -2 * mp.exp(-x * x) / mp.sqrt(mp.pi))

# Each word's number of operands, how NumPy says it, and its definition on dual numbers.
NUMPY_WORDS = {
    "+": (2, operator.add, operator.add),
    "-": (2, operator.sub, operator.sub),
    "*": (2, operator.mul, operator.mul),
    "/": (2, operator.truediv, operator.truediv),
    "**": (2, operator.pow, power),
    "a * b + c": (3, lambda a, b, c: a * b + c, lambda a, b, c: a * b + c),
    "a * b - c": (3, lambda a, b, c: a * b - c, lambda a, b, c: a * b - c),
    "c - a * b": (3, lambda a, b, c: c - a * b, lambda a, b, c: c - a * b),
    "negative": (1, operator.neg, operator.neg),
    "abs": (1, abs, abs),
    "sign": (1, np.sign, lambda a: mp.sign(a.v)),
    "square": (1, np.square, lambda a: a * a),
    "reciprocal": (1, np.reciprocal, lambda a: 1 / a),
    "maximum": (2, np.maximum, max),
    "minimum": (2, np.minimum, min),
    "clip": (3, np.clip, lambda a, low, high: min(max(a, low), high)),
    "logaddexp": (2, np.logaddexp, lambda a, b: oracle.log(oracle.exp(a) + oracle.exp(b))),
    "arctan": (1, np.arctan, primitive(mp.atan, lambda x, y: 1 / (1 + x * x))),
    "& |": (
        3,
        lambda a, b, c: np.where((a < b) & (b < c) | (a > 1), a, c),
        lambda a, b, c: pick(a < b < c or a > 1, a, c),
    ),
    "~": (2, lambda a, b: ~np.less(a, 0) * b, lambda a, b: pick(a < 0, 0, b)),
    **{
        name: (1, getattr(np, name), getattr(oracle, name))
        for name in ("sqrt", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos")
    },
    **{
        f"** {n}": (1, lambda a, n=n: a**n, whole_power(n))
        for n in (0, 1, 2, 3, 4, 5, -1, -2, -3, 0.5, 1.5, -0.25)
    },
    **{
        f"where {test.__name__}": (
            4,
            lambda a, b, c, d, test=test: np.where(test(a, b), c, d),
            lambda a, b, c, d, test=test: pick(test(a, b), c, d),
        )
        for test in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
    },
    "erf": (1, special.erf, erf),
    "erfc": (1, special.erfc, erfc),
    "ndtr": (1, special.ndtr, oracle.normal_cdf),
    "expit": (1, special.expit, oracle.sigmoid),
    "logit": (1, special.logit, lambda a: oracle.log(a / (1 - a))),
    "log_expit": (1, special.log_expit, lambda a: oracle.log(oracle.sigmoid(a))),
    "xlogy": (2, special.xlogy, lambda a, b: a * oracle.log(b)),
    "xlog1py": (2, special.xlog1py, lambda a, b: a * oracle.log1p(b)),
    "exp2": (1, np.exp2, lambda a: oracle.exp(a * mp.ln2)),
    "log2": (1, np.log2, lambda a: oracle.log(a) / mp.ln2),
    "log10": (1, np.log10, lambda a: oracle.log(a) / mp.ln10),
    "tan": (1, np.tan, lambda a: oracle.sin(a) / oracle.cos(a)),
    "sinh": (1, np.sinh, primitive(mp.sinh, lambda x, y: mp.cosh(x))),
    "cosh": (1, np.cosh, primitive(mp.cosh, lambda x, y: mp.sinh(x))),
    "arcsinh": (1, np.arcsinh, primitive(mp.asinh, lambda x, y: 1 / mp.hypot(x, 1))),
    "arctanh": (1, np.arctanh, primitive(mp.atanh, lambda x, y: 1 / (1 - x * x))),
    "hypot": (2, np.hypot, lambda a, b: oracle.sqrt(a * a + b * b)),
    "copysign": (2, np.copysign, lambda a, b: abs(a) * (b.v / abs(b.v))),
}
DIFFERENTIABLE = {
    **NUMPY_WORDS,
    **{f"fa.{name}": (1, built_in(name), definition(name)) for name in fa.ACTIVATIONS},
    **{f"fa.{unit}": (2, built_in(unit), gated(gate)) for unit, gate in GATES.items()},
}
WORDS = DIFFERENTIABLE | {
    f"fa.{name}.grad": (1, built_in(f"{name}.grad"), None) for name in fa.ACTIVATIONS
}
CONSTANTS = (0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -0.75)


class RandomFormula:
    """Of three inputs, with two results. Over consecutive seeds, every word comes up."""

    def __init__(self, seed, words, length=8, constants=CONSTANTS):
        rng, names = random.Random(seed), list(words)
        arithmetic = names[:8]
        self.steps = []
        for count in range(3, 3 + length):
            name = rng.choice(rng.choice([names, arithmetic]))
            name = names[seed % len(names)] if count == 2 + length else name
            # An int is the place of an earlier value, and a float is itself.
            operands = [
                rng.choice(constants) if rng.random() < 0.2 else rng.randrange(count)
                for _ in range(words[name][0])
            ]
            operands[rng.randrange(len(operands))] = rng.choice([count - 1, rng.randrange(count)])
            self.steps.append((name, operands))
        self.results = 2 + length, rng.randrange(2 + length)

    def __repr__(self):
        return f"{self.results} of {self.steps}"

    def values(self, inputs, read=lambda value: value, column=1):
        """Every step's. `read` is applied to each use of a value."""
        values = list(inputs)
        for name, operands in self.steps:
            taken = (read(values[k] if isinstance(k, int) else k) for k in operands)
            values.append(WORDS[name][column](*taken))
        return values

    def __call__(self, a, b, c):
        values = self.values((a, b, c))
        return tuple(values[k] for k in self.results)

    def slopes(self, point, by, noise=lambda: 1):
        """Of each result by one input; NaN if a step is not real, or is of an extreme size."""

        def read(value):
            value = lift(value)
            for part in (value.v, value.d):
                if isinstance(part, mp.mpc) or not (part == 0 or 1e-9 < abs(part) < 1e6):
                    raise ArithmeticError
            return Dual(value.v * noise(), value.d * noise())

        inputs = [Dual(mp.mpf(float(x)), int(k == by)) for k, x in enumerate(point)]
        try:
            values = self.values(inputs, read, column=2)
            return [float(read(values[k]).d) for k in self.results]
        except ArithmeticError:
            return [math.nan] * len(self.results)
