"""Derivatives of a formula, carried forwards through it.

Forwards, a branch that `where` leaves out never meets the one that it takes. The chain rule
multiplies with the word `chain`, in which 0 times anything is 0: a function that has flattened out
ends the matter, though what is inside it has overflowed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from .._functions.activations import DESCRIPTIONS
from .graph import CONDITIONS, CONSTANT, Formula
from .symbol import Symbol, Trace

_MOST_TERMS = 4


class Term(NamedTuple):
    """number * rest * steep, where None stands for 1.

    `steep` starts as an exponential. Later factors go into it before `rest` does, since they may be
    what keeps the whole from overflowing.
    """

    number: float
    rest: Symbol | None = None
    steep: Symbol | None = None


Tangent = list[Term]  # their sum


class Words:
    """The activations and NumPy's words by name, for the rules in the activations' descriptions."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def __getattr__(self, name: str) -> Any:
        if name in ("chain", "erf", "erfc", "ndtr"):
            return lambda *values: self._trace.word(name, *values)
        if name.removesuffix("_grad") not in DESCRIPTIONS:
            return getattr(np, name)
        defaults = [p.default for p in DESCRIPTIONS[name.removesuffix("_grad")].parameters]
        word = name if name.endswith("_grad") else f"{name}_value"
        return lambda x, *given: self._trace.word(word, x, *given, *defaults[len(given) :])


def _chain(a: Symbol | None, b: Symbol | None) -> Symbol | None:
    if a is None or b is None:
        return b if a is None else a
    return a.trace.word("chain", a, b)


def _times(tangent: Tangent, factor: Any) -> Tangent:
    """The factor is a number or a symbol, which NumPy's stubs take for an array."""
    value = factor.trace.value_of(factor.node) if isinstance(factor, Symbol) else factor
    if value == 0:
        return []
    if value is not None and all(2**-30 < abs(term.number * value) < 2**30 for term in tangent):
        return [term._replace(number=term.number * value) for term in tangent]
    assert isinstance(factor, Symbol)
    return _each(tangent, lambda part: _chain(factor, part))


def _each(tangent: Tangent, change: Callable[[Any], Any]) -> Tangent:
    return [
        term._replace(rest=change(term.rest))
        if term.steep is None
        else term._replace(steep=change(term.steep))
        for term in tangent
    ]


def _over(tangent: Tangent, divisor: Symbol) -> Tangent:
    return _times(tangent, 1 / divisor)


def total(trace: Trace, tangent: Tangent) -> Symbol:
    result = Symbol(trace, trace.constant(0.0))
    for k, (number, rest, steep) in enumerate(tangent):
        product = _chain(rest, steep)
        if product is None:
            product, number = Symbol(trace, trace.constant(number)), 1
        if k == 0:
            result = product * number
        else:
            result = result - product if number == -1 else result + product * number
    return result


def _plain(trace: Trace, tangent: Tangent) -> Tangent:
    """As a single term."""
    if len(tangent) == 1:
        return [Term(tangent[0].number, _chain(tangent[0].rest, tangent[0].steep))]
    return _times([Term(1.0)], total(trace, tangent)) if tangent else []


def _merged(trace: Trace, tangent: Tangent, most: float = _MOST_TERMS) -> Tangent:
    steep = [term for term in tangent if term.steep is not None]
    if len(steep) >= most:
        return _plain(trace, tangent)
    return _plain(trace, [term for term in tangent if term.steep is None]) + steep


def _choice(condition: Symbol, chosen: Tangent, other: Tangent) -> Tangent:
    def parts(side: Tangent) -> tuple[Symbol, Tangent]:
        plain = [term for term in side if term.steep is None]
        return total(condition.trace, plain), [term for term in side if term.steep is not None]

    (chosen_plain, chosen_steep), (other_plain, other_steep) = parts(chosen), parts(other)
    return [
        *_times([Term(1.0)], np.where(condition, chosen_plain, other_plain)),
        *_each(chosen_steep, lambda part: np.where(condition, part, 0)),
        *_each(other_steep, lambda part: np.where(condition, 0, part)),
    ]


def _steep(tangent: Tangent, factor: Any) -> Tangent:
    return [term._replace(steep=factor) for term in _plain(factor.trace, tangent)]


def _lower_power(da: Tangent, y: Symbol, a: Symbol, b: Symbol) -> Tangent:
    """da * a^(b - 1). For b < 0 that power underflows before the product does, so it is y / a."""
    exponent = y.trace.value_of(b.node)
    if exponent is not None:
        return _times(_over(da, a), y) if exponent < 0 else _times(da, a ** (exponent - 1))
    return _times(_times(da, np.where(b < 0, 1 / a, 1)), np.where(b < 0, y, a ** (b - 1)))


def _bell(x: Symbol, rate: float) -> Any:
    return np.exp(x * x * -rate)


def _share(a: Symbol, b: Symbol) -> Any:
    """e^a / (e^a + e^b). A finite tie must stay a - b, which the second derivative needs."""
    return Words(a.trace).sigmoid(np.where((a == b) & (abs(b) == inf), 0, a - b))


# For each operand, the derivative of the result y by it.
_SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "negative": (lambda y, x: -1,),
    "absolute": (lambda y, x: np.sign(x),),
    "sign": (lambda y, x: 0,),
    "sqrt": (lambda y, x: 0.5 / y,),
    "add": (lambda y, a, b: 1, lambda y, a, b: 1),
    "subtract": (lambda y, a, b: 1, lambda y, a, b: -1),
    "multiply": (lambda y, a, b: b, lambda y, a, b: a),
    "chain": (lambda y, a, b: b, lambda y, a, b: a),
    "log": (lambda y, x: np.where(x < 0, np.nan, 1 / x),),
    "log1p": (lambda y, x: np.where(x < -1, np.nan, 1 / (1 + x)),),
    "sin": (lambda y, x: np.cos(x),),
    "cos": (lambda y, x: -np.sin(x),),
    "erf": (lambda y, x: _bell(x, 1) * (2 / sqrt(pi)),),
    "erfc": (lambda y, x: _bell(x, 1) * (-2 / sqrt(pi)),),
    "ndtr": (lambda y, x: _bell(x, 0.5) * (1 / sqrt(2 * pi)),),
    "logaddexp": (lambda y, a, b: _share(a, b), lambda y, a, b: _share(b, a)),
}


def _of_activation(word: str, y: Symbol, x: Symbol, parameters: Sequence[Symbol], k: int) -> Any:
    """The derivative of an activation's value or slope by its k-th operand."""
    name, _, form = word.rpartition("_")
    entry, trace = DESCRIPTIONS[name], y.trace
    if k == 0 and form == "value":
        return trace.word(f"{name}_grad", x, *parameters)
    if k == 0:
        return entry.second(Words(trace), x, *parameters)
    own = Trace(1 + len(parameters), inf)
    partial = entry.partials[k - 1](Words(own), *(Symbol(own, node) for node in range(own.arity)))
    formula = own.formula([own.number(partial)])
    if form == "grad":  # The order of two derivatives does not matter.
        formula = slope(formula)
    places = trace.replay(formula, [each.node for each in (x, *parameters)])
    return np.where(x == x, Symbol(trace, places[formula.results[0]]), x)  # NaN takes no branch


def _tangent(word: str, y: Symbol, operands: list[Symbol], tangents: list[Tangent]) -> Tangent:
    a, b, da, db = operands[0], operands[-1], tangents[0], tangents[-1]
    match word:
        case "where":
            return _choice(a, tangents[1], db)
        case "maximum":
            return _choice((a <= b) | (b != b) if db else a <= b, db, da)
        case "minimum":
            return _choice((b <= a) | (b != b) if db else b <= a, db, da)
        case "divide":  # steep terms stay apart until the divisor has brought them down
            return _over(_merged(y.trace, da + _times(_times(db, y), -1), inf), b)
        case "exponential_value" | "exponential_grad":
            return _steep(da, y)
        case "expm1":
            return _steep(da, np.exp(a))
        case "square":
            has_room = all(abs(term.number) < 2**29 for term in da)
            return _times(_times(da, a), 2) if has_room else _times(da, a + a)
        case "arctan":  # 1 / (1 + a^2) in two factors, as that underflows before its product does
            size = np.maximum(abs(a), 1)
            small = np.where(abs(a) > 1, 1 / size, a)  # at 1, one of the two must follow a
            return _over(_times(da, 1 / size / (1 + small * small)), size)
        case "power":
            by_base = _times(_lower_power(da, y, a, b), b) if da else []
            return by_base + (_steep(_times(db, np.log(a)), y) if db else [])
    found = []
    for k, tangent in enumerate(tangents):
        if not tangent:
            continue
        if word in _SLOPES:
            factor = _SLOPES[word][k](y, *operands)
        else:
            factor = _of_activation(word, y, a, operands[1:], k)
        found += _times(tangent, Symbol(y.trace, y.trace.number(factor)))
    return found


def _derivatives(trace: Trace, formula: Formula, places: list[int], by: int) -> list[Tangent]:
    """Those of each result by one input, given where the formula's nodes lie in the trace."""
    tangents: list[Tangent] = [[Term(1.0)] if k == by else [] for k in range(formula.arity)]
    for k in range(formula.arity, len(formula.nodes)):
        word, operands, _ = formula.nodes[k]
        given = [tangents[operand] for operand in operands]
        if word == CONSTANT or word in CONDITIONS or not any(given):
            tangents.append([])
        else:
            symbols = [Symbol(trace, places[operand]) for operand in operands]
            tangent = _tangent(word, Symbol(trace, places[k]), symbols, given)
            tangents.append(_merged(trace, tangent))
    return [tangents[k] for k in formula.results]


def slope(formula: Formula) -> Formula:
    """The derivative of the one result by the first input."""
    trace = Trace(formula.arity, inf)
    (tangent,) = _derivatives(trace, formula, trace.replay(formula, range(formula.arity)), 0)
    return trace.formula([total(trace, tangent).node])


def _times_gradient(tangent: Tangent, g: Symbol) -> Term:
    """A minus sign stays outside, where subtracting the term makes it free."""
    sign = -1.0 if all(term.number == -1 for term in tangent) else 1.0
    return Term(sign, total(g.trace, _times(tangent, sign)) * g)


def gradients(formula: Formula, wanted: Sequence[int], given: Sequence[int]) -> Formula:
    """The gradient of each wanted input. After the inputs, it takes that of each given result."""
    trace = Trace(formula.arity + len(given), inf)
    places, results = trace.replay(formula, range(formula.arity)), []
    for by in wanted:
        tangents = _derivatives(trace, formula, places, by)
        terms = [
            _times_gradient(tangents[result], Symbol(trace, formula.arity + k))
            for k, result in enumerate(given)
            if tangents[result]
        ]
        results.append(total(trace, sorted(terms, key=lambda term: -term.number)).node)
    return trace.formula(results)
