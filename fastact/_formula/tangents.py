"""A node's derivative, as a sum of products whose factors go in in a safe order.

The chain rule multiplies with the word `chain`, in which 0 times anything is 0: a function that has
flattened out ends the matter, though what is inside it has overflowed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .graph import Graph
from .values import Value, Words

_MOST_TERMS = 4


class Term(NamedTuple):
    """number * rest * steep, where None stands for 1.

    `steep` starts as an exponential. Later factors go into it before `rest` does, since they may be
    what keeps the whole from overflowing.
    """

    number: float
    rest: Value | None = None
    steep: Value | None = None


Tangent = list[Term]  # their sum
ONE = [Term(1.0)]


def _chain(a: Value | None, b: Value | None) -> Value | None:
    if a is None or b is None:
        return b if a is None else a
    return Words(a.graph).chain(a, b)


def _each(tangent: Tangent, change: Callable[[Any], Value | None]) -> Tangent:
    return [
        term._replace(rest=change(term.rest))
        if term.steep is None
        else term._replace(steep=change(term.steep))
        for term in tangent
    ]


def times(tangent: Tangent, factor: Value | float) -> Tangent:
    value = factor.constant if isinstance(factor, Value) else factor
    if value == 0:
        return []
    if value is not None and all(2**-30 < abs(term.number * value) < 2**30 for term in tangent):
        return [term._replace(number=term.number * value) for term in tangent]
    assert isinstance(factor, Value)
    return _each(tangent, lambda part: _chain(factor, part))


def over(tangent: Tangent, divisor: Value) -> Tangent:
    """A computed divisor may be subnormal, and its reciprocal overflow. An input's is hoisted."""
    if not divisor.graph.nodes[divisor.node].operands:
        return times(tangent, 1 / divisor)
    f = Words(divisor.graph)
    return _each(tangent, lambda part: 1 / divisor if part is None else f.quotient(part, divisor))


def weighted(weight: Value, tangent: Tangent) -> Tangent:
    """It is 0 where the weight is, but a weight of NaN is kept."""
    f = Words(weight.graph)
    return _each(tangent, lambda part: weight if part is None else f.weighted(weight, part))


def total(graph: Graph, tangent: Tangent) -> Value:
    result = Words(graph).of(0)
    for k, (number, rest, steep) in enumerate(tangent):
        product = _chain(rest, steep)
        if product is None:
            product, number = Words(graph).of(number), 1
        if k == 0:
            result = product * number
        else:
            result = result - product if number == -1 else result + product * number
    return result


def _plain(graph: Graph, tangent: Tangent) -> Tangent:
    """As a single term."""
    if len(tangent) == 1:
        return [Term(tangent[0].number, _chain(tangent[0].rest, tangent[0].steep))]
    return times(ONE, total(graph, tangent)) if tangent else []


def merged(graph: Graph, tangent: Tangent, most: float = _MOST_TERMS) -> Tangent:
    steep = [term for term in tangent if term.steep is not None]
    if len(steep) >= most:
        return _plain(graph, tangent)
    return _plain(graph, [term for term in tangent if term.steep is None]) + steep


def choice(condition: Value, chosen: Tangent, other: Tangent) -> Tangent:
    def parts(side: Tangent) -> tuple[Value, Tangent]:
        plain = [term for term in side if term.steep is None]
        return total(condition.graph, plain), [term for term in side if term.steep is not None]

    f = Words(condition.graph)
    (chosen_plain, chosen_steep), (other_plain, other_steep) = parts(chosen), parts(other)
    return [
        *times(ONE, f.where(condition, chosen_plain, other_plain)),
        *_each(chosen_steep, lambda part: f.where(condition, part, 0)),
        *_each(other_steep, lambda part: f.where(condition, 0, part)),
    ]


def times_steep(tangent: Tangent, exponential: Value) -> Tangent:
    return [term._replace(steep=exponential) for term in _plain(exponential.graph, tangent)]
