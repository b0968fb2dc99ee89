"""fastact's own functions that have no word, each written on symbols.

Each takes its declared arguments by name, and gives its declared results, with None for one that
a formula cannot have.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np

from .._binding.tape import Symbol, apply_callee, apply_word, stop_gradient, unknown_word
from .._functions.activation_words import GRAD, VALUE, word_for
from .._functions.activations import DESCRIPTIONS
from .._functions.vocabulary import ARRAY_ROLES, Signature
from .checks import checked_arguments
from .statistics import count, largest, total
from .traced import built_in, checking


class _Words:
    """As the rules in the declarations take them."""

    def __init__(self, beside: Any) -> None:
        self.where, self.maximum, self.expm1 = np.where, np.maximum, np.expm1
        self._beside = beside

    def __getattr__(self, word: str) -> Callable[..., Any]:
        name, _, form = word.rpartition("_")
        callee = built_in(name, {VALUE: "__call__", GRAD: "grad"}[form]).traced
        return lambda *operands: apply_callee(callee, *operands, beside=self._beside)[0]


def _checked(key: str, x: Any, *parameters: Any) -> Any:
    """x, once the parameters have passed the built-in's checks."""
    return apply_callee(checking(key), x, *parameters)[0]


def _is_default(value: Any, default: float) -> bool:
    return type(value) in (int, float) and value == default


def _backward_from_y(name: str, g: Any, y: Any, **named: Any) -> list[Any]:
    entry, parameters = DESCRIPTIONS[name], []
    for each in checked_arguments(f"{name}.backward"):
        value = named[each.name]
        is_rounded = each.clips and type(value) is float and np.result_type(y).itemsize == 2
        parameters.append(float(y.dtype.type(value)) if is_rounded else value)
    y = _checked(f"{name}.backward", y + np.zeros_like(g, bool), *parameters)
    f = _Words(y)
    slope = entry.slope_from_y(f, y, *parameters) if entry.slope_from_y else None
    return [
        g
        * (
            getattr(f, word_for(name, GRAD))(y, *parameters)
            if slope is None
            else np.where(y == y, slope, nan)
        )
    ]


def _logaddexp(a: Any, b: Any) -> list[Any]:
    return [np.logaddexp(a, b)]


def _sigmoid_cross_entropy(logits: Any, targets: Any, pos_weight: Any, **_: Any) -> list[Any]:
    """A term whose weight is 0 is left out."""
    weight = 1.0 if pos_weight is None else pos_weight
    x = _checked("sigmoid_cross_entropy", logits, targets, weight)
    shared = _Words(x).softplus_value(-abs(x), 1.0)
    terms = (targets if pos_weight is None else targets * weight, -x), (1 - targets, x)
    p, n = (apply_word("weighted", w, np.maximum(z, 0) + shared) for w, z in terms)
    return [p + n, None]


def _below_the_top(
    key: str, x: Any, axis: Any, scale: Any, bias: Any, where: Any, counts: Any, keepdims: bool
) -> tuple[Any, Any, Any]:
    """scale * x + bias, less the largest that `counts`; that, with the axes that are asked for; and
    a factor for the row's sum, which is NaN if the row has one."""
    if where is not None and np.result_type(where).kind not in "biu":
        raise TypeError("where must be a boolean or integer mask; pass an additive one as bias")
    is_scaled = not _is_default(scale, 1)
    z = _checked(key, x, scale) if is_scaled else x
    if bias is not None:
        z, is_scaled = np.where(bias == -inf, -inf, (z * scale if is_scaled else z) + bias), False
    elif is_scaled:  # the product could round or overflow, so it comes last
        z, scale = (np.where(scale < 0, -each, each) for each in (z, scale))
    z = z if where is None else np.where(where, z, -inf)
    counted = z if counts is None else np.where(counts, z, -inf)
    top, as_asked = (stop_gradient(largest(counted, axis, keep)) for keep in (True, keepdims))
    shift = np.where(top == -inf, 0, top)
    below = apply_word("below", z, shift)
    below = below if counts is None else np.where(counts, below, z - shift)
    unless_nan = np.where(as_asked == as_asked, 1, nan)
    if is_scaled:
        below, as_asked = (np.where(abs(a) < inf, a * scale, a) for a in (below, as_asked))
    return below, as_asked, unless_nan


def _softmax(name: str, x: Any, causal: Any, **named: Any) -> list[Any]:
    if causal:
        raise unknown_word(f"fastact.{name} with causal=")
    below, _, unless_nan = _below_the_top(name, x, **named, counts=None, keepdims=True)
    powers = np.exp(below)
    whole = total(powers, named["axis"], True) * unless_nan
    whole = np.where(whole == 0, 1, whole)
    result = powers * (1 / whole)
    if name == "log_softmax":
        result = apply_word("with_exp", below - np.log(whole), result)
    if named["where"] is not None:
        result = np.where(named["where"], result, 0 if name == "softmax" else -inf)
    return [result]


def logsumexp(
    x: Any, axis: Any, b: Any, scale: Any, where: Any, keepdims: Any, return_sign: Any
) -> list[Any]:
    """A term whose weight is 0 is left out."""
    if return_sign:
        raise unknown_word("logsumexp with return_sign=")
    counts = None if b is None else b != 0
    below, top, unless_nan = _below_the_top(
        "logsumexp", x, axis, scale, None, where, counts, keepdims
    )
    terms = np.exp(below) if b is None else apply_word("weighted", b, np.exp(below))
    return [top + np.log(total(terms, axis, keepdims) * unless_nan), None]


def _norm(
    name: str,
    x: Any,
    axis: Any,
    eps: Any,
    input_bias: Any,
    residual: Any,
    weight: Any,
    bias: Any = None,
    **_: Any,
) -> list[Any]:
    """The row is first brought near 0 and to a size near 1, which changes no gradient."""
    for addend in input_bias, residual:
        x = x if addend is None else x + addend
    x = _checked(name, x, eps)
    entries, top = count(x, axis, True), largest(x if name == "layer_norm" else abs(x), axis, True)
    if name == "layer_norm":
        bottom = -largest(-x, axis, True)
        centre = np.fmin(np.fmax(total(x, axis, True) / entries, bottom), top)
        moved, top = x - stop_gradient(centre), top * 0.5 - bottom * 0.5
    size = np.maximum(top, np.sqrt(eps))
    size = stop_gradient(np.select([size == 0, size == inf], [1, nan], size))
    scaled = (moved if name == "layer_norm" else x) / size
    spread = total(scaled * scaled, axis, True) / entries
    if name == "layer_norm":
        rest = total(scaled, axis, True) / entries
        scaled, spread = scaled - rest, spread - rest * rest
    spread = spread + eps / size / size
    result = scaled * np.where(spread <= 0, 0, 1 / np.sqrt(spread))
    result = result if weight is None else result * weight
    return [result if bias is None else result + bias, x]


FUNCTIONS: dict[str, Callable[..., list[Any]]] = {
    **{name: partial(_softmax, name) for name in ("softmax", "log_softmax")},
    **{name: partial(_norm, name) for name in ("layer_norm", "rms_norm")},
    "logaddexp": _logaddexp,
    "logsumexp": logsumexp,
    "sigmoid_cross_entropy": _sigmoid_cross_entropy,
}


def composition_of(owner: str, signature: Signature) -> Callable[..., list[Any]] | None:
    function = FUNCTIONS.get(owner)
    if signature.kernel.endswith("_backward_from_y"):
        function = partial(_backward_from_y, owner.removesuffix(".backward"))
    if function is None:
        return None
    arrays = [argument.name for argument in signature.arguments if argument.role in ARRAY_ROLES]

    def on_arrays(**named: Any) -> list[Any]:
        """Every array becomes a symbol, as a list has Python's meanings for == and *."""
        symbol = next(each for each in named.values() if issubclass(type(each), Symbol))
        for name in arrays:
            if isinstance(a := named.get(name), list | tuple) or type(a) is np.ndarray:
                named[name] = apply_word("where", True, a, a, beside=symbol)
        return function(**named)

    return on_arrays
