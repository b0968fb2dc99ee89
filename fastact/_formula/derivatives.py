"""Derivatives of a formula, carried forwards through it.

Forwards, a branch that `where` leaves out never meets the one that it takes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import inf, nan, pi, sqrt
from typing import Any

from .._functions.activations import DESCRIPTIONS
from .graph import CONDITIONS, NARROWED, Formula, Graph
from .poles import Poles
from .tangents import (
    ONE,
    Tangent,
    Term,
    choice,
    merged,
    over,
    times,
    times_steep,
    total,
    weighted,
)
from .values import Value, Words

_TIES = ("maximum", "minimum", "absolute")


def _bell(f: Words, x: Value, rate: float) -> Value:
    return f.exp(x * x * -rate)


def _share(f: Words, a: Value, b: Value) -> Value:
    """e^a / (e^a + e^b). A finite tie must stay a - b, which the second derivative needs."""
    return f.sigmoid(f.where((a == b) & (abs(b) == inf), 0, a - b))


_OF_A_PRODUCT = (lambda f, y, a, b: b, lambda f, y, a, b: a)

# For each operand, the derivative of the result y by it.
_SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "negative": (lambda f, y, x: -1,),
    "absolute": (lambda f, y, x: f.sign(x),),
    "sign": (lambda f, y, x: 0,),
    "sqrt": (lambda f, y, x: 0.5 / abs(y),),
    "add": (lambda f, y, a, b: 1, lambda f, y, a, b: 1),
    "subtract": (lambda f, y, a, b: 1, lambda f, y, a, b: -1),
    **dict.fromkeys(("multiply", "chain", "weighted"), _OF_A_PRODUCT),
    "times_both": (
        lambda f, y, a, b, c: b * c,
        lambda f, y, a, b, c: a * c,
        lambda f, y, a, b, c: a * b,
    ),
    "share_of_maximum": (lambda f, y, a, b: 0, lambda f, y, a, b: 0),
    "log1p": (lambda f, y, x: f.where(x < -1, nan, 1 / (1 + x)),),
    "sin": (lambda f, y, x: f.cos(x),),
    "cos": (lambda f, y, x: -f.sin(x),),
    "erf": (lambda f, y, x: _bell(f, x, 1) * (2 / sqrt(pi)),),
    "erfc": (lambda f, y, x: _bell(f, x, 1) * (-2 / sqrt(pi)),),
    "ndtr": (lambda f, y, x: _bell(f, x, 0.5) * (1 / sqrt(2 * pi)),),
    "logaddexp": (lambda f, y, a, b: _share(f, a, b), lambda f, y, a, b: _share(f, b, a)),
}


def _of_activation(word: str, operands: Sequence[Value], k: int) -> Any:
    """The derivative of an activation's word by its k-th operand."""
    x, *parameters = operands
    graph, f = x.graph, Words(x.graph)
    if word.endswith("_times_both"):
        word, (*own, a, b) = word.removesuffix("_times_both"), operands
        if k < len(own):
            return _of_activation(word, own, k) * a * b
        return f.word(word, *own) * (b if k == len(own) else a)
    name, _, form = word.rpartition("_")
    if k == 0 and form == "value":
        return f.word(f"{name}_grad", *operands)
    if k == 0:
        return DESCRIPTIONS[name].second(f, *operands)
    apart = Graph(len(operands))
    inputs = (Value(apart, node) for node in range(apart.arity))
    by_parameter = DESCRIPTIONS[name].partials[k - 1](Words(apart), *inputs)
    formula = apart.formula([Words(apart).number(by_parameter).node])
    if form == "grad":  # The order of two derivatives does not matter.
        formula = slope(formula)
    places = graph.replay(formula, [each.node for each in (x, *parameters)])
    return f.where(x == x, Value(graph, places[formula.results[0]]), x)  # NaN takes no branch


def _lower_power(da: Tangent, y: Value, a: Value, b: Value) -> Tangent:
    """da * a^(b - 1). For b < 0 that power underflows before the product does, so it is y / a."""
    if b.constant is not None:
        return times(over(da, a), y) if b.constant < 0 else times(da, a ** (b.constant - 1))
    f = Words(y.graph)
    return times(over(da, f.where(b < 0, a, 1)), f.where(b < 0, y, a ** (b - 1)))


def _tangent(word: str, y: Value, operands: list[Value], tangents: list[Tangent]) -> Tangent:
    a, b, da, db, f = operands[0], operands[-1], tangents[0], tangents[-1], Words(y.graph)
    match word:
        case "where":
            return choice(a, tangents[1], db)
        case "maximum" | "minimum":
            a, b = (a, b) if word == "maximum" else (b, a)
            return weighted(f.share_of_maximum(a, b), da) + weighted(f.share_of_maximum(b, a), db)
        case "divide" | "quotient":  # steep terms stay apart until the divisor brings them down
            return over(merged(y.graph, da + times(times(db, y), -1), inf), b)
        case "log":
            return over(da, f.where(a < 0, nan, abs(a)))
        case "exp" | "exponential_value" | "exponential_grad":
            return times_steep(da, y)
        case "expm1":
            return times_steep(da, f.exp(a))
        case "square":
            has_room = all(abs(term.number) < 2**29 for term in da)
            return times(times(da, a), 2) if has_room else times(da, a + a)
        case "arctan":  # 1 / (1 + a^2) in two factors, as that underflows before its product does
            size = f.where(abs(a) <= 1, 1, abs(a))
            small = f.where(abs(a) <= 1, a, 1 / size)
            return times(times(da, 1 / size / (1 + small * small)), 1 / size)
        case "power":
            by_base = times(_lower_power(da, y, a, b), b) if da else []
            return by_base + (times_steep(times(db, f.log(a)), y) if db else [])
    if word == NARROWED:
        return times(ONE, f.word(NARROWED, total(y.graph, da)))
    found = []
    for k, tangent in enumerate(tangents):
        if tangent and word in _SLOPES:
            found += times(tangent, f.number(_SLOPES[word][k](f, y, *operands)))
        elif tangent:
            found += times(tangent, f.number(_of_activation(word, operands, k)))
    return found


def _from_one_side(
    side: int, word: str, y: Value, operands: list[Value], tangents: list[Tangent]
) -> Tangent:
    """At a tie, the tangent of the piece that holds just above it, or for a side of -1 below."""
    usual, f = _tangent(word, y, operands, tangents), Words(y.graph)
    if word not in _TIES:
        return usual
    slopes = [total(y.graph, tangent) * side for tangent in tangents]
    tie = operands[0] == (0 if word == "absolute" else operands[1])
    return choice(tie, times(ONE, f.word(word, *slopes) * side), usual)


def _derivatives(
    graph: Graph, formula: Formula, places: list[int], by: int, side: int = 0, tips: bool = True
) -> list[Tangent]:
    """Those of each result by one input, given where the formula's nodes lie in the graph."""
    rule = partial(_from_one_side, side) if side else _tangent
    tangents: list[Tangent] = [ONE if k == by else [] for k in range(formula.arity)]
    poles = Poles(graph, formula, places, by, tangents, _tangent, tips)
    for k, (word, operands, _, _) in enumerate(formula.nodes[formula.arity :], formula.arity):
        given = [tangents[operand] for operand in operands]
        if word in CONDITIONS or not any(given):
            tangents.append([])
            continue
        values = [Value(graph, places[operand]) for operand in operands]
        tangents.append(merged(graph, rule(word, Value(graph, places[k]), values, given)))
        poles.follow(k)
    return [poles.checked(k) for k in formula.results]


def slope(formula: Formula, side: int = 0, tips: bool = True) -> Formula:
    """The derivative of the one result by the first input. Without `tips`, it is NaN at one."""
    graph = Graph(formula.arity)
    places = graph.include(formula, range(formula.arity))
    (tangent,) = _derivatives(graph, formula, places, 0, side, tips)
    return graph.formula([total(graph, tangent).node])


def curvature(formula: Formula) -> Formula:
    """The second derivative. At a tie it is the mean of the two sides', which is right wherever
    they agree: half of each slope is not, since a slope is then squared."""
    graph = Graph(formula.arity)

    def included(part: Formula) -> Value:
        return Value(graph, graph.include(part, range(formula.arity))[part.results[0]])

    if any(node.word in _TIES for node in formula.nodes):
        right, left = (included(slope(slope(formula, side), side)) for side in (1, -1))
        second = right * 0.5 + left * 0.5
    else:
        second = included(slope(slope(formula)))
    if any(node.word in ("sqrt", "power") for node in formula.nodes):  # a tip's 0 has no slope
        first = included(slope(formula, tips=False))
        second = Words(graph).where(first == first, second, nan)
    return graph.formula([second.node])


def _times_gradient(tangent: Tangent, g: Value) -> Term:
    """A minus sign stays outside, where subtracting the term makes it free."""
    sign = -1.0 if all(term.number == -1 for term in tangent) else 1.0
    return Term(sign, Words(g.graph).weighted(g, total(g.graph, times(tangent, sign))))


def gradients(formula: Formula, wanted: Sequence[int], given: Sequence[int]) -> Formula:
    """The gradient of each wanted input. After the inputs, it takes that of each given result."""
    graph = Graph(formula.arity + len(given))
    places, results = graph.include(formula, range(formula.arity)), []
    for by in wanted:
        tangents = _derivatives(graph, formula, places, by)
        terms = [
            _times_gradient(tangents[result], Value(graph, formula.arity + k))
            for k, result in enumerate(given)
            if tangents[result]
        ]
        results.append(total(graph, sorted(terms, key=lambda term: -term.number)).node)
    return graph.formula(results)


def slope_times_both(slope: Value, a: Value, b: Value | float) -> Value:
    """As the kernels multiply: 0 times infinity is NaN, and no part overflows before the whole."""
    f, (word, operands, _, _) = Words(slope.graph), slope.graph.nodes[slope.node]
    name, _, form = word.rpartition("_")
    if word == "exp" or (form in ("grad", "value") and name == "exponential"):
        name, form = "exponential", "grad"
    if form == "grad" and DESCRIPTIONS[name].steep:
        return f.word(f"{name}_grad_times_both", *(Value(a.graph, k) for k in operands), a, b)
    return f.times_both(slope, a, b) if isinstance(b, Value) else slope * b * a


def gated(formula: Formula) -> Formula:
    """After the inputs, it takes `up`."""
    graph = Graph(formula.arity + 1)
    value = graph.include(formula, range(formula.arity))[formula.results[0]]
    return graph.formula([graph.apply("multiply", value, formula.arity, exact=True)])


def gated_gradients(formula: Formula) -> Formula:
    """Those of the gate and of `up`. After the inputs, it takes `up` and g.

    A built-in's are plain products, as its kernels' are. A user's are 0 where g is.
    """
    graph, inputs = Graph(formula.arity + 2), range(formula.arity)
    up, g = Value(graph, formula.arity), Value(graph, formula.arity + 1)
    value, first = (
        Value(graph, graph.include(each, inputs)[each.results[0]])
        for each in (formula, slope(formula))
    )
    results = [slope_times_both(first, g, up), value * g]
    if any(node.exact for node in formula.nodes):
        results = [Words(graph).where(g == 0, 0, each) for each in results]
    return graph.formula([each.node for each in results])
