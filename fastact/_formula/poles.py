"""Where the chain rule cannot tell a slope, because a pole meets a zero. The slope is then NaN.

`chain` takes 0 times infinity for 0. That is right where the infinity is an overflow, but at a true
pole the limit may be anything: the slope of sqrt(x) ** 2 at 0 is 1.

- A zero after a pole leaves the slope unknown. Only a factor whose own slope is finite is sure to
  win, as x does in x * sqrt(x).
- A zero before a pole gives 0 if the pole's operand keeps its sign on both sides: the point is then
  on a flat, or is a tip, as in sqrt(x * x). At the edge of a domain the slope is unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from math import nan
from operator import or_

from .._functions.words import Family, Pole, Sign
from .graph import Formula, Graph, Node
from .tangents import Tangent
from .values import Value, Words

Rule = Callable[[Node, Value, list[Value], list[Tangent]], Tangent]
Found = tuple[Value | None, Value | None]  # where a tangent is a pole's infinity, and where unknown


def _any(conditions: Iterable[Value | None]) -> Value | None:
    given = [each for each in conditions if each is not None]
    return reduce(or_, given) if given else None


class Poles:
    """Follows the derivative by one input through a formula, beside its `tangents`."""

    def __init__(
        self,
        graph: Graph,
        formula: Formula,
        places: list[int],
        by: int,
        tangents: list[Tangent],
        rule: Rule,
        tips: bool,
        steep: Value | None,
    ) -> None:
        self._graph, self._formula, self._places, self._by = graph, formula, places, by
        self._tangents, self._rule, self._f = tangents, rule, Words(graph)
        self._signs, self._tips = [graph.signs[k] for k in places], tips
        # By node, where its tangent is a pole's infinity; and where it is unknown.
        self._infinite: dict[int, Value | None] = {by: steep}
        self._unknown: dict[int, Value | None] = {}
        self._touching: dict[int, Value | None] = {}  # where any pole lies beneath it
        self._rough: set[int] = set()  # nodes with a kink, a jump or a root beneath them
        self._one_sided: set[int] = set()  # those whose domain may end

    def checked(self, k: int) -> Tangent:
        """A node's tangent, with NaN where it is unknown."""
        if (unknown := self._unknown.get(k)) is None:
            return self._tangents[k]
        return self._tangents[k].through(lambda total: total * self._f.where(unknown, nan, 1))

    def follow(self, k: int) -> None:
        """Once a node that depends on the input has its tangent."""
        node = self._formula.nodes[k]
        word, operands = node.declared, node.operands
        whole_power = node.word == "power" and self._is_whole(operands[1])
        if not (word.smooth or whole_power) or not self._rough.isdisjoint(operands):
            self._rough.add(k)
        may_end = word.ends_at_zero and not whole_power and not self._signs[operands[0]]
        if may_end or self._one_sided.intersection(operands):
            self._one_sided.add(k)

        found = [self._inherited(k, position) for position in range(len(operands))]
        self._touching[k] = _any(self._touching.get(each) for each in operands)
        found += [self._own(k, pole) for pole in word.poles]
        for one, other in (operands, operands[::-1]) if word.family is Family.PRODUCT else ():
            if self._formula.nodes[one].word == "sign" and (at := self._touching.get(other)):
                found.append((None, at & (self._value(one) == 0)))  # it turns a tip into a slope
        self._infinite[k], self._unknown[k] = map(_any, zip(*found, strict=True))

    def _value(self, k: int) -> Value:
        return Value(self._graph, self._places[k])

    def _is_whole(self, k: int) -> bool:
        constant = self._value(k).constant
        return constant is not None and constant.is_integer()

    def _inherited(self, k: int, position: int) -> Found:
        node = self._formula.nodes[k]
        family, operands = node.declared.family, node.operands
        infinite = self._infinite.get(operands[position])
        unknown = self._unknown.get(operands[position])
        if infinite is None and unknown is None:
            return None, None
        units = [Tangent.of(self._graph, each == position) for each in range(len(operands))]
        values = list(map(self._value, operands))
        factor = self._rule(node, self._value(k), values, units).total()
        if factor.constant is not None:
            return (infinite, unknown) if factor.constant else (None, None)

        if family is Family.CHOICE:
            counts = factor != 0
        elif family is Family.PRODUCT or (family is Family.QUOTIENT and position == 1):
            other = operands[1 - position]
            counts = (self._value(other) != 0) | (self._value(k) != 0)
            steep = _any([self._infinite.get(other), self._unknown.get(other)])
            counts = counts if steep is None else counts | (steep & (values[position] == 0))
        else:
            counts = None
        if family is not Family.CHOICE and infinite is not None:
            unknown = _any([unknown, infinite & (factor == 0)])
        if counts is None:
            return infinite, unknown
        return infinite and infinite & counts, unknown and unknown & counts

    def _own(self, k: int, pole: Pole) -> Found:
        """For a pole of the node's own word."""
        operands = self._formula.nodes[k].operands
        operand, exponent, applies = operands[pole.operand], pole.exponent, None
        if exponent is None:
            power = self._value(operands[1])
            exponent = nan if power.constant is None else power.constant
            applies = (power < 1) & (power != 0) if power.constant is None else None
        avoids = Sign.NOT_NEGATIVE if pole.at < 0 else Sign.POSITIVE
        never_there = pole.at <= 0 and self._signs[operand] >= avoids
        if exponent >= 1 or never_there or not self._tangents[operand]:
            return None, None

        at = self._value(operand) == pole.at
        at = at if applies is None else at & applies
        self._touching[k] = _any([self._touching[k], at])
        if (slope := self._tangents[operand].total()).constant is not None:
            return at, None
        edge = self._edge(operand, pole.at, exponent, at & (slope == 0))
        return at & (slope != 0), edge

    def _edge(self, k: int, point: float, exponent: float, level: Value) -> Value | None:
        """Where a node that is `level` at a pole may cross it, or end there."""
        if self._tips and point == 0 and self._signs[k] and k not in self._one_sided:
            return None
        if self._tips and k not in self._rough and exponent >= 0.5:  # it vanishes as a square does
            return None
        if k not in self._rough and exponent < 0:
            return level
        below, above = (Value(self._graph, side[k]) - point for side in self._neighbours)
        keeps_sign = self._f.sign(below) * above >= 0
        return level & ~(keeps_sign if self._tips else (below == 0) | (above == 0))

    @cached_property
    def _neighbours(self) -> list[list[int]]:
        """The formula's nodes, a little way to each side."""
        inputs = self._places[: self._formula.arity]
        x, sides = self._value(self._by), []
        for sign in (-1, 1):
            inputs[self._by] = (x + (abs(x) + 1) * (sign * 2**-9)).node
            sides.append(self._graph.replay(self._formula, inputs))
        return sides
