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
from enum import IntEnum
from functools import cached_property, reduce
from math import nan
from operator import or_

from .._functions.activations import DESCRIPTIONS
from .graph import CONSTANT, NARROWED, Formula, Graph
from .tangents import ONE, Tangent, times, total
from .values import Value, Words

Rule = Callable[[str, Value, list[Value], list[Tangent]], Tangent]

_CHOICES = ("where", "maximum", "minimum")
_PRODUCTS = ("multiply", "chain", "weighted")
_QUOTIENTS = ("divide", "quotient")
_POSITIVE = ("exp", "exponential_value", "sigmoid_value", "ndtr", "erfc")
_NOT_NEGATIVE = ("square", "absolute", "relu_value", "relu2_value", "softplus_value")
# These have every derivative wherever they are finite.
_SMOOTH = (
    *(*_POSITIVE, *_PRODUCTS, *_QUOTIENTS, NARROWED, "add", "subtract", "negative", "square"),
    *("expm1", "log", "log1p", "logaddexp", "sin", "cos", "arctan", "erf"),
    *("tanh_value", "softplus_value"),
)


class Sign(IntEnum):
    """What is known of a value's sign, but for underflow."""

    ANY, NOT_NEGATIVE, POSITIVE = range(3)


def _signs(formula: Formula) -> list[Sign]:
    signs: list[Sign] = []
    for word, operands, value, _ in formula.nodes:
        given, sign = [signs[k] for k in operands], Sign.ANY
        if word == CONSTANT:
            sign = Sign((value >= 0) + (value > 0))
        elif word in _POSITIVE:
            sign = Sign.POSITIVE
        elif word in _NOT_NEGATIVE or (word == "power" and _is_even(formula, operands[1])):
            sign = max(given[0], Sign.NOT_NEGATIVE)
        elif word in ("sqrt", "power", NARROWED):
            sign = given[0]
        elif word == "maximum" or (word == "add" and min(given)):
            sign = max(given)
        elif word in (*_PRODUCTS, *_QUOTIENTS, *_CHOICES):
            sign = min(given[-2:])
        signs.append(sign)
    return signs


def _is_even(formula: Formula, node: int) -> bool:
    return formula.nodes[node].word == CONSTANT and formula.nodes[node].value % 2 == 0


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
    ) -> None:
        self._graph, self._formula, self._places, self._by = graph, formula, places, by
        self._tangents, self._rule, self._f = tangents, rule, Words(graph)
        self._signs, self._tips = _signs(formula), tips
        # By node, where its tangent is a pole's infinity; and where it is unknown.
        self._infinite: dict[int, Value | None] = {}
        self._unknown: dict[int, Value | None] = {}
        self._touching: dict[int, Value | None] = {}  # where any pole lies beneath it
        self._rough: set[int] = set()  # nodes with a kink, a jump or a root beneath them
        self._one_sided: set[int] = set()  # those whose domain may end

    def checked(self, k: int) -> Tangent:
        """A node's tangent, with NaN where it is unknown."""
        if (unknown := self._unknown.get(k)) is None:
            return self._tangents[k]
        return times(ONE, total(self._graph, self._tangents[k]) * self._f.where(unknown, nan, 1))

    def follow(self, k: int) -> None:
        """Once a node that depends on the input has its tangent."""
        word, operands, _, _ = self._formula.nodes[k]
        fractional = word == "sqrt" or (word == "power" and not self._is_whole(operands[1]))
        if fractional or word not in (*_SMOOTH, "power") or not self._rough.isdisjoint(operands):
            self._rough.add(k)
        if (fractional and not self._signs[operands[0]]) or self._one_sided.intersection(operands):
            self._one_sided.add(k)

        found = [self._inherited(k, position) for position in range(len(operands))]
        self._touching[k] = _any(self._touching.get(each) for each in operands)
        found += self._own(k)
        for one, other in (operands, operands[::-1]) if word in _PRODUCTS else ():
            if self._formula.nodes[one].word == "sign" and (at := self._touching.get(other)):
                found.append((None, at & (self._value(one) == 0)))  # it turns a tip into a slope
        self._infinite[k], self._unknown[k] = map(_any, zip(*found, strict=True))

    def _value(self, k: int) -> Value:
        return Value(self._graph, self._places[k])

    def _is_whole(self, k: int) -> bool:
        constant = self._value(k).constant
        return constant is not None and constant.is_integer()

    def _inherited(self, k: int, position: int) -> tuple[Value | None, Value | None]:
        word, operands, _, _ = self._formula.nodes[k]
        infinite = self._infinite.get(operands[position])
        unknown = self._unknown.get(operands[position])
        if infinite is None and unknown is None:
            return None, None
        units = [ONE if each == position else [] for each in range(len(operands))]
        values = list(map(self._value, operands))
        factor = total(self._graph, self._rule(word, self._value(k), values, units))
        if factor.constant is not None:
            return (infinite, unknown) if factor.constant else (None, None)

        if word in _CHOICES:
            counts = factor != 0
        elif word in _PRODUCTS or (word in _QUOTIENTS and position == 1):
            other = operands[1 - position]
            counts = (self._value(other) != 0) | (self._value(k) != 0)
            steep = _any([self._infinite.get(other), self._unknown.get(other)])
            counts = counts if steep is None else counts | (steep & (values[position] == 0))
        else:
            counts = None
        if word not in _CHOICES and infinite is not None:
            unknown = _any([unknown, infinite & (factor == 0)])
        if counts is None:
            return infinite, unknown
        return infinite and infinite & counts, unknown and unknown & counts

    def _own(self, k: int) -> list[tuple[Value | None, Value | None]]:
        """The same two conditions, for each pole of the node's own word."""
        word, operands, _, _ = self._formula.nodes[k]
        operand = operands[word in _QUOTIENTS]
        exponent, applies = -1.0, None  # -1 stands for any infinite value
        points: tuple[float, ...] = (0.0,)
        if word == "sqrt":
            exponent = 0.5
        elif word == "power":
            power = self._value(operands[1])
            exponent = nan if power.constant is None else power.constant
            applies = (power < 1) & (power != 0) if power.constant is None else None
        elif word == "log1p":
            points = (-1.0,)
        elif word not in ("log", *_QUOTIENTS):
            entry = DESCRIPTIONS.get(word.rpartition("_")[0])
            points = entry.poles if entry else ()
        if exponent >= 1 or not self._tangents[operand]:
            return []

        found: list[tuple[Value | None, Value | None]] = []
        for point in points:
            if self._signs[operand] > (0 if point < 0 else 1) and point <= 0:
                continue
            at = self._value(operand) == point
            at = at if applies is None else at & applies
            self._touching[k] = _any([self._touching[k], at])
            if (slope := total(self._graph, self._tangents[operand])).constant is not None:
                found.append((at, None))
            else:
                edge = self._edge(operand, point, exponent, at & (slope == 0))
                found.append((at & (slope != 0), edge))
        return found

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
