"""A node's derivative, as a sum of products whose factors go in in a safe order.

The chain rule multiplies with the word `chain`, in which 0 times anything is 0: a function that has
flattened out ends the matter, though what is inside it has overflowed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .graph import Graph
from .values import Value, Words

_MOST_TERMS = 4
_LARGEST_NUMBER = 2.0**30  # or it might overflow in float32 where the whole term does not


class Term(NamedTuple):
    """number * rest * steep, where None stands for 1.

    `steep` starts as an exponential. Later factors go into it before `rest` does, since they may be
    what keeps the whole from overflowing.
    """

    number: float
    rest: Value | None = None
    steep: Value | None = None


def _chain(a: Value | None, b: Value | None) -> Value | None:
    if a is None or b is None:
        return b if a is None else a
    return Words(a.graph).chain(a, b)


class Tangent:
    """The sum of its terms. With none it is 0, and false."""

    def __init__(self, graph: Graph, terms: Iterable[Term] = ()) -> None:
        self.graph, self.terms, self._f = graph, list(terms), Words(graph)

    @classmethod
    def of(cls, graph: Graph, value: Value | float) -> Tangent:
        return cls(graph, [Term(1.0)]) * value

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Tangent) -> Tangent:
        return self._with(self.terms + other.terms)

    def __sub__(self, other: Tangent) -> Tangent:
        return self + other * -1

    def __mul__(self, factor: Value | float) -> Tangent:
        value = factor.constant if isinstance(factor, Value) else factor
        if value == 0:
            return self._with([])
        if value is not None and all(
            1 / _LARGEST_NUMBER < abs(term.number * value) < _LARGEST_NUMBER for term in self.terms
        ):
            return self._with(term._replace(number=term.number * value) for term in self.terms)
        return self._each(lambda part: _chain(self._f.of(factor), part))

    def times(self, other: Tangent) -> Tangent:
        ((number, rest, _),) = other._single().terms if self and other else [Term(0.0)]
        return (self if rest is None else self * rest) * number

    def __truediv__(self, by: Value) -> Tangent:
        """A computed divisor may be subnormal, and its reciprocal overflow. A leaf's is hoisted."""
        if not self.graph.nodes[by.node].operands:
            return self * (1 / by)
        return self._each(lambda part: 1 / by if part is None else self._f.quotient(part, by))

    @property
    def can_double(self) -> bool:
        """Whether a factor of 2 would cost no step."""
        return all(2 * abs(term.number) < _LARGEST_NUMBER for term in self.terms)

    def weighted(self, weight: Value) -> Tangent:
        """It is 0 where the weight is, but a weight of NaN is kept."""
        return self._each(lambda part: weight if part is None else self._f.weighted(weight, part))

    def times_steep(self, exponential: Value) -> Tangent:
        return self._with(term._replace(steep=exponential) for term in self._single().terms)

    def through(self, function: Callable[[Value], Value]) -> Tangent:
        return Tangent.of(self.graph, function(self.total()))

    def where(self, condition: Value, other: Tangent) -> Tangent:
        """This one where the condition holds, and the other elsewhere."""
        where = self._f.where
        plain = where(condition, self._plain().total(), other._plain().total())
        return (
            Tangent.of(self.graph, plain)
            + self._steep()._each(lambda part: where(condition, part, 0))
            + other._steep()._each(lambda part: where(condition, 0, part))
        )

    def merged(self, most_steep: float = _MOST_TERMS) -> Tangent:
        if len(self._steep().terms) >= most_steep:
            return self._single()
        return self._plain()._single() + self._steep()

    def total(self) -> Value:
        result = self._f.of(0)
        for k, (number, rest, steep) in enumerate(self.terms):
            product = _chain(rest, steep)
            if product is None:
                product, number = self._f.of(number), 1
            if k == 0:
                result = product * number
            else:
                result = result - product if number == -1 else result + product * number
        return result

    def _with(self, terms: Iterable[Term]) -> Tangent:
        return Tangent(self.graph, terms)

    def _plain(self) -> Tangent:
        return self._with(term for term in self.terms if term.steep is None)

    def _steep(self) -> Tangent:
        return self._with(term for term in self.terms if term.steep is not None)

    def _each(self, change: Callable[[Any], Value | None]) -> Tangent:
        return self._with(
            term._replace(rest=change(term.rest))
            if term.steep is None
            else term._replace(steep=change(term.steep))
            for term in self.terms
        )

    def _single(self) -> Tangent:
        """As one term."""
        if len(self.terms) == 1:
            number, rest, steep = self.terms[0]
            return self._with([Term(number, _chain(rest, steep))])
        return self and Tangent.of(self.graph, self.total())
