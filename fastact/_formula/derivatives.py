"""Derivatives of a formula.

The careful one is carried forwards, so that a branch that `where` leaves out never meets the one
that it takes, and minds zeros, infinities and poles. Wherever the quick one is finite, none of
those has been met, and it serves instead.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple, cast

from .._functions.activation_words import GRAD, GRAD_TIMES_BOTH, VALUE, word_for
from .._functions.activations import DESCRIPTIONS
from .._functions.words import FALLBACK
from .graph import CONSTANT, NUMBER, Formula, Graph, Node, cost_of, needed, usual_nodes
from .merging import merged
from .poles import Poles
from .tangents import Tangent, Term
from .values import Value, Words


class Seed(NamedTuple):
    """A node of a formula, and its gradient."""

    node: int
    gradient: Value
    quick: Value | None = None  # the same gradient from quick derivatives, if that is another node
    product: str = "weighted"  # a gradient that was worked out may be a pole's, and takes "chain"
    scale: Value | None = None  # that the gradient has been multiplied by, but not the quick one


Seeds = Sequence[Seed]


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
        formula = _careful_slope(formula)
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


def _forwards(
    graph: Graph,
    formula: Formula,
    places: list[int],
    by: int,
    side: int = 0,
    tips: bool = True,
    steep: Value | None = None,
    scale: Value | float = 1,
) -> Callable[[int], Tangent]:
    """Each node's derivative by one input, times `scale`, given where the formula's nodes lie in
    the graph."""
    rule = partial(_from_one_side, side) if side else _tangent
    tangents = [Tangent.of(graph, scale if k == by else 0) for k in range(formula.arity)]
    poles = (
        None
        if graph.is_plain
        else Poles(graph, formula, places, by, tangents, _tangent, tips, steep)
    )
    for k, node in enumerate(formula.nodes[formula.arity :], formula.arity):
        given = [tangents[operand] for operand in node.operands]
        if node.declared.is_condition or not any(given):
            tangents.append(Tangent(graph))
            continue
        values = [Value(graph, places[operand]) for operand in node.operands]
        tangents.append(rule(node, Value(graph, places[k]), values, given).merged())
        if poles:
            poles.follow(k)
    return poles.checked if poles else tangents.__getitem__


def _backwards(
    graph: Graph, formula: Formula, places: list[int], seeds: Seeds
) -> dict[int, Tangent]:
    """Carries the seeds down through tame words, whose rules serve either way. What many inputs
    share is then worked out once. Gives the gradients of the nodes at which that ends."""
    gradients, beneath, nothing = dict[int, Tangent](), set[int](), Tangent(graph)
    for k, g, *_ in seeds:
        gradients[k] = gradients.get(k, nothing) + Tangent.of(graph, g)
    for k, node in reversed(list(enumerate(formula.nodes))):
        if node.declared.is_condition:
            gradients.pop(k, None)
        elif k in beneath or not node.declared.is_tame:
            beneath.update(node.operands)
        elif node.operands and (own := gradients.pop(k, nothing).merged()):
            values = [Value(graph, places[operand]) for operand in node.operands]
            for i, operand in enumerate(node.operands):
                if formula.nodes[operand].word not in (CONSTANT, NUMBER):
                    given = [own if j == i else nothing for j in range(len(values))]
                    part = _tangent(node, Value(graph, places[k]), values, given)
                    gradients[operand] = gradients.get(operand, nothing) + part
    return gradients


def _sum(graph: Graph, terms: Iterable[Term]) -> Value:
    return Tangent(graph, sorted(terms, key=lambda term: -term.number)).total()


def _times_gradient(
    tangent: Tangent, g: Value, product: str = "weighted", scale: Value | None = None
) -> Term:
    """A minus sign stays outside, where subtracting the term makes it free."""
    sign = -1.0 if all(term.number == -1 for term in tangent.terms) else 1.0
    total, f = (tangent * sign).total(), Words(g.graph)
    if scale is not None:
        return Term(sign, f.unscaled_product(g, total, scale))
    return Term(sign, total if g.constant == 1 else f.word(product, g, total))


def _quick_gradients(
    graph: Graph, formula: Formula, places: list[int], seeds: Seeds, wanted: Sequence[int]
) -> list[Value]:
    """A lone g comes last, so that it cannot make a slope underflow on the way."""
    graph.is_plain, one, found = True, Words(graph).of(1), []
    seeds = [Seed(each.node, each.quick or each.gradient) for each in seeds]
    last, seeds = (
        (seeds[0].gradient, [Seed(seeds[0].node, one)]) if len(seeds) == 1 else (one, seeds)
    )
    ends = _backwards(graph, formula, places, seeds)
    for by in wanted:
        tangent_of, total = _forwards(graph, formula, places, by), Tangent(graph)
        for k, gradient in ends.items():
            total += tangent_of(k).times(gradient)
        found.append(_sum(graph, [_times_gradient(total, last)] if total else []))
    graph.is_plain = False
    return found


def quick_and_careful(
    graph: Graph,
    formula: Formula,
    places: list[int],
    seeds: Seeds,
    wanted: Sequence[int],
    steep: Mapping[int, Value] = {},
    scales: Mapping[int, Value] = {},
) -> list[tuple[Value, Value]]:
    """The gradient of each wanted input, from those of some nodes. Where an input is `steep`, its
    own slope is infinite, which no quick gradient would notice. A careful one is multiplied by its
    input's scale, if that has one."""
    careful = []
    for by in wanted:
        tangent_of = _forwards(
            graph, formula, places, by, steep=steep.get(by), scale=scales.get(by, 1)
        )
        tangents = ((tangent_of(seed.node), seed) for seed in seeds)
        terms = (_times_gradient(t, s.gradient, s.product, s.scale) for t, s in tangents if t)
        careful.append(_sum(graph, terms))
    pairs = zip(
        wanted, _quick_gradients(graph, formula, places, seeds, wanted), careful, strict=True
    )
    return [(slow if by in steep else quick, slow) for by, quick, slow in pairs]


def _pulled_back(
    graph: Graph, formula: Formula, places: list[int], seeds: Seeds, wanted: Sequence[int]
) -> list[Value]:
    """The careful ones alone, unless the quick ones save more than their checks cost."""
    pairs = quick_and_careful(graph, formula, places, seeds, wanted)
    either = [Words(graph).word(FALLBACK, *pair) for pair in pairs]
    return min([careful for _, careful in pairs], either, key=_cost)


def loosened(formula: Formula, values: int = 0) -> Formula:
    """A derivative need not round as its formula does, but for what a branch or a pole turns on,
    and for its first results, which are the formula's `values`."""
    nodes, usual = formula.nodes, usual_nodes(formula.nodes)
    turning = [
        *formula.results[:values],
        *(k for check in formula.checks for k in check.parameters),
    ]
    used = needed(usual, formula.results)
    for k, node in enumerate(nodes):
        word = node.declared
        is_branch = word.has_ties or node.word.endswith(("_max", "share_of_maximum"))
        turning += node.operands if is_branch or (word.jumps and k in used) else ()
        turning += [node.operands[pole.operand] for pole in word.poles]
    exact, graph = needed(nodes, turning), Graph(formula.arity)
    loose = (n if k in exact else n._replace(exact=False) for k, n in enumerate(nodes))
    places = graph.include(formula._replace(nodes=tuple(loose)), range(formula.arity))
    return graph.formula([places[k] for k in formula.results])


def _cost(values: Sequence[Value]) -> int:
    formula = merged(values[0].graph.formula([each.node for each in values]))
    return cost_of(usual_nodes(formula.nodes), formula.results)


def _careful_slope(formula: Formula, side: int = 0, tips: bool = True) -> Formula:
    """Without `tips`, it is NaN at one."""
    graph = Graph(formula.arity)
    places = graph.include(formula, range(formula.arity))
    tangent = _forwards(graph, formula, places, 0, side, tips)(formula.results[0])
    return graph.formula([tangent.total().node])


def slope(formula: Formula) -> Formula:
    """The derivative of the one result by the first input."""
    graph = Graph(formula.arity)
    places = graph.include(formula, range(formula.arity))
    (found,) = _pulled_back(
        graph, formula, places, [Seed(formula.results[0], Words(graph).of(1))], [0]
    )
    return loosened(graph.formula([found.node]))


def curvature(formula: Formula) -> Formula:
    """The second derivative. At a tie it is the mean of the two sides', which is right wherever
    they agree: half of each slope is not, since a slope is then squared."""
    graph = Graph(formula.arity)

    def included(part: Formula) -> Value:
        return Value(graph, graph.include(part, range(formula.arity))[part.results[0]])

    if any(node.declared.has_ties for node in formula.nodes):
        right, left = (
            included(_careful_slope(_careful_slope(formula, side), side)) for side in (1, -1)
        )
        second = right * 0.5 + left * 0.5
    else:
        second = included(_careful_slope(_careful_slope(formula)))
    poles = [pole for node in formula.nodes for pole in node.declared.poles]
    if any(pole.is_root for pole in poles):  # a tip's 0 has no slope
        first = included(_careful_slope(formula, tips=False))
        second = Words(graph).where(first == first, second, nan)
    return graph.formula([second.node])


def gradients(
    formula: Formula, wanted: Sequence[int], given: Sequence[int], with_values: bool = False
) -> Formula:
    """The gradient of each wanted input, after any values. After the inputs, it takes that of each
    given result. With none, every result's is 1."""
    graph = Graph(formula.arity + len(given))
    places = graph.include(formula, range(formula.arity))
    seeds = [Seed(formula.results[k], Value(graph, g)) for g, k in enumerate(given, formula.arity)]
    seeds = seeds or [Seed(k, Words(graph).of(1)) for k in formula.results]
    values = [places[k] for k in formula.results] * with_values
    found = _pulled_back(graph, formula, places, seeds, wanted)
    return loosened(graph.formula(values + [each.node for each in found]), len(values))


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
