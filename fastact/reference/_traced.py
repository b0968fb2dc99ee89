"""Traced formulas, a word at a time in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._formula.checks import parameter_check
from .._formula.graph import CONSTANT, NUMBER, needed
from .._formula.lowering import Kinds
from .._functions import DECLARATIONS, WORDS
from .._functions.activation_words import GRAD_TIMES_BOTH
from .._functions.vocabulary import Signature
from .._functions.words import FALLBACK, NARROWED
from ._formulas import KERNELS
from ._math import Array, normal_cdf


def _gradient_scale(a: Array) -> Array:
    exponent = np.frexp(np.where(np.isfinite(a), a, 0))[1]
    return np.ldexp(1.0, np.where(abs(exponent) > 340, exponent - 54 * np.sign(exponent), 0))


def _unscaled_product(*operands: Array) -> Array:
    (a, i), (b, j), (scale, k) = map(np.frexp, operands)
    return np.where((a == 0) | (b == 0), 0.0, np.ldexp(a * b / scale, i + j - k))


# The others are NumPy's own, or the activations'.
_WORDS: dict[str, Callable[..., Any]] = {
    "chain": lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    "weighted": lambda a, b: np.where(a == 0, 0.0, a * b),
    "quotient": lambda a, b: np.where((a == 0) | np.isinf(b), 0.0, a / b),
    "share_of_maximum": lambda a, b: np.select([a > b, a < b, a == b], [1, 0, 0.5], np.nan),
    "times_share": lambda a, b, c: c * _WORDS["share_of_maximum"](a, b),
    FALLBACK: lambda quick, careful: careful,
    "below": lambda a, b: np.fmin(a - b, 0),
    "times_sign": lambda a, b: np.where(np.signbit(b), -a, a),
    "as_float32": lambda a: np.float32(a).astype(np.float64),
    "as_float16": lambda a: np.float16(a).astype(np.float64),
    "as_bfloat16": lambda a: np.asarray(a).astype("bfloat16").astype(np.float64),
    "xlogy": lambda a, b: np.where((a == 0) & (b == b), 0.0, a * np.log(b)),
    "xlog1py": lambda a, b: np.where((a == 0) & (b == b), 0.0, a * np.log1p(b)),
    "times_both": lambda a, b, c: a * b * c,
    "gradient_scale": _gradient_scale,
    "one_unless_scaled": lambda a: np.where(_gradient_scale(a) == 1, 1.0, np.nan),
    "unscaled_product": _unscaled_product,
    "both": np.logical_and,
    "either": np.logical_or,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "erfc": np.vectorize(math.erfc, otypes=[np.float64]),
    "ndtr": normal_cdf,
}
_ROUNDING = ("add", "subtract", "multiply", "divide", "square", "sqrt")
_LOSSLESS = (
    *(
        "negative",
        "absolute",
        "sign",
        "times_sign",
        "maximum",
        "minimum",
        "where",
        "floor",
        "trunc",
    ),
    *("rint", "as_float32", "as_float16", "as_bfloat16", "stop_gradient", "as_power"),
)


def _apply(word: str, *operands: Any) -> Any:
    if WORDS[word].is_alias:
        return operands[0]
    if (activation := WORDS[word].activation) and WORDS[word].form == GRAD_TIMES_BOTH:
        x, *parameters, a, b = operands
        return KERNELS[DECLARATIONS[activation].methods["backward"].kernel](a * b, x, *parameters)
    return (_WORDS.get(word) or KERNELS.get(word) or getattr(np, word))(*operands)


def _reduced(word: str, terms: Array, geometry: Any) -> Any:
    shape, axes = geometry.shape, geometry.along
    if word.startswith("total"):
        shape, axes = [1 if axis in axes else n for axis, n in enumerate(shape)], None
    terms = np.broadcast_to(terms, shape)
    if word.endswith("max"):
        return terms.max(axes, keepdims=True, initial=-np.inf)
    return terms.sum(axes, np.longdouble, keepdims=True).astype(np.float64)


def evaluate(
    signature: Signature,
    given: Mapping[str, Any],
    operands: Mapping[str, Array],
    real: np.dtype[Any],
    arrangement: Any = None,
) -> list[Any]:
    """In float64, but what the user computes by arithmetic alone is rounded to `real`, the type
    computed in, at each step. So a formula takes the branches that it takes in NumPy.

    With an `arrangement`, the operands and the results have all of its axes."""
    originals = [np.asarray(given[name]) for name in signature.traced.inputs]
    single = real == np.float32
    kinds = Kinds(
        frozenset(k for k, a in enumerate(originals) if a.dtype == bool),
        frozenset(
            k
            for k, a in enumerate(originals)
            if single and not a.ndim and (a.dtype == np.float64 or a.dtype.kind in "iuO")
        ),
        single,
        integers=frozenset(
            k
            for k, name in enumerate(signature.traced.inputs)
            if originals[k].dtype.kind in "iu" and not isinstance(given[name], int)
        ),
        pattern=arrangement and arrangement.pattern,
    )
    numbers = (*given.get("_numbers", ()), *(arrangement.geometry.counts if arrangement else ()))
    formula = signature.traced.formula(kinds)
    nodes = formula.nodes

    def rounded(value: Any) -> Array:
        return np.asarray(value).astype(real).astype(np.float64)

    wide: dict[int, Any] = {}
    for k in sorted(needed(nodes, [k for k, node in enumerate(nodes) if node.word == NARROWED])):
        word, taken, value, _ = nodes[k]
        if k < formula.arity:
            wide[k] = originals[k].astype(np.float64)
        elif not taken:
            wide[k] = np.float64(value if word == CONSTANT else numbers[value])
        else:
            wide[k] = wide[taken[0]] if word == NARROWED else _apply(word, *map(wide.get, taken))

    values = [operands.get(name) for name in signature.traced.inputs]
    as_in_numpy = [True] * formula.arity
    for k, (word, taken, value, exact) in enumerate(nodes[formula.arity :], formula.arity):
        if word in (CONSTANT, NUMBER, NARROWED):
            number = wide[k] if taken else value if word == CONSTANT else numbers[value]
            values.append(rounded(number))
            as_in_numpy.append(True)
            continue
        if WORDS[word].reduces:
            values.append(_reduced(word, values[taken[0]], arrangement.geometry))
            as_in_numpy.append(False)
            continue
        result = _apply(word, *(values[each] for each in taken))
        rounds = exact and word in _ROUNDING
        lossless = word in _LOSSLESS or WORDS[word].is_condition
        as_in_numpy.append((rounds or lossless) and all(as_in_numpy[i] for i in taken))
        values.append(rounded(result) if rounds and as_in_numpy[k] else result)
    for key, parameters in formula.checks if signature.checks_values else ():
        parameter_check(key)([values[k] for k in parameters], real)
    return [values[k] for k in formula.results]
