"""Derivatives of a formula, carried forwards through it.

Forwards, a branch that `where` leaves out never meets the one that it takes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import nan
from typing import Any, cast

from .._functions.activation_words import GRAD, GRAD_TIMES_BOTH, VALUE, word_for
from .._functions.activations import DESCRIPTIONS
from .graph import Formula, Graph, Node
from .poles import Poles
from .tangents import Tangent, Term
from .values import Value, Words


def _of_activation(name: str, form: str, operands: Sequence[Value], k: int) -> Any:
    """The derivative of an activation's word by its k-th operand."""
    graph, f = operands[0].graph, Words(operands[0].graph)
    if form == GRAD_TIMES_BOTH:
        *own, a, b = operands
        if k < len(own):
            return _of_activation(name, GRAD, own, k) * a * b
        return f.word(word_for(name, GRAD), *own) * (b if k == len(own) else a)
    if k == 0 and form == VALUE:
        return f.word(word_for(name, GRAD), *operands)
    if k == 0:
        return DESCRIPTIONS[name].second(f, *operands)
    apart = Graph(len(operands))
    inputs = (Value(apart, node) for node in range(apart.arity))
    by_parameter = DESCRIPTIONS[name].partials[k - 1](Words(apart), *inputs)
    formula = apart.formula([Words(apart).number(by_parameter).node])
    if form == GRAD:  # The order of two derivatives does not matter.
        formula = slope(formula)
    x, places = operands[0], graph.replay(formula, [each.node for each in operands])
    return f.where(x == x, Value(graph, places[formula.results[0]]), x)  # NaN takes no branch


def _tangent(node: Node, y: Value, operands: list[Value], tangents: list[Tangent]) -> Tangent:
    word, f = node.declared, Words(y.graph)
    found = Tangent(y.graph)
    if word.tangent:
        return cast(Tangent, word.tangent(f, y, *operands, *tangents))
    for k, tangent in enumerate(tangents):
        if tangent and word.activation:
            found += tangent * f.number(_of_activation(word.activation, word.form, operands, k))
        elif tangent:
            found += tangent * f.number(word.slopes[k](f, y, *operands))
    return found


def _from_one_side(
    side: int, node: Node, y: Value, operands: list[Value], tangents: list[Tangent]
) -> Tangent:
    """At a tie, the tangent of the piece that holds just above it, or for a side of -1 below."""
    usual = _tangent(node, y, operands, tangents)
    if not node.declared.has_ties:
        return usual
    slopes = [tangent.total() * side for tangent in tangents]
    tie = operands[0] == (operands[1] if len(operands) > 1 else 0)
    return Tangent.of(y.graph, Words(y.graph).word(node.word, *slopes) * side).where(tie, usual)


def _derivatives(
    graph: Graph, formula: Formula, places: list[int], by: int, side: int = 0, tips: bool = True
) -> list[Tangent]:
    """Those of each result by one input, given where the formula's nodes lie in the graph."""
    rule = partial(_from_one_side, side) if side else _tangent
    tangents = [Tangent.of(graph, k == by) for k in range(formula.arity)]
    poles = Poles(graph, formula, places, by, tangents, _tangent, tips)
    for k, node in enumerate(formula.nodes[formula.arity :], formula.arity):
        given = [tangents[operand] for operand in node.operands]
        if node.declared.is_condition or not any(given):
            tangents.append(Tangent(graph))
            continue
        values = [Value(graph, places[operand]) for operand in node.operands]
        tangents.append(rule(node, Value(graph, places[k]), values, given).merged())
        poles.follow(k)
    return [poles.checked(k) for k in formula.results]


def slope(formula: Formula, side: int = 0, tips: bool = True) -> Formula:
    """The derivative of the one result by the first input. Without `tips`, it is NaN at one."""
    graph = Graph(formula.arity)
    places = graph.include(formula, range(formula.arity))
    (tangent,) = _derivatives(graph, formula, places, 0, side, tips)
    return graph.formula([tangent.total().node])


def curvature(formula: Formula) -> Formula:
    """The second derivative. At a tie it is the mean of the two sides', which is right wherever
    they agree: half of each slope is not, since a slope is then squared."""
    graph = Graph(formula.arity)

    def included(part: Formula) -> Value:
        return Value(graph, graph.include(part, range(formula.arity))[part.results[0]])

    if any(node.declared.has_ties for node in formula.nodes):
        right, left = (included(slope(slope(formula, side), side)) for side in (1, -1))
        second = right * 0.5 + left * 0.5
    else:
        second = included(slope(slope(formula)))
    poles = [pole for node in formula.nodes for pole in node.declared.poles]
    if any(pole.is_root for pole in poles):  # a tip's 0 has no slope
        first = included(slope(formula, tips=False))
        second = Words(graph).where(first == first, second, nan)
    return graph.formula([second.node])


def _times_gradient(tangent: Tangent, g: Value) -> Term:
    """A minus sign stays outside, where subtracting the term makes it free."""
    sign = -1.0 if all(term.number == -1 for term in tangent.terms) else 1.0
    return Term(sign, Words(g.graph).weighted(g, (tangent * sign).total()))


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
        results.append(Tangent(graph, sorted(terms, key=lambda term: -term.number)).total().node)
    return graph.formula(results)


def slope_times_both(slope: Value, a: Value, b: Value | float) -> Value:
    """As the kernels multiply: 0 times infinity is NaN, and no part overflows before the whole."""
    f, node = Words(slope.graph), slope.graph.nodes[slope.node]
    if word := node.declared.times_both:
        return f.word(word, *(Value(a.graph, k) for k in node.operands), a, b)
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
