"""A graph's nodes with operators, in which the rules for derivatives are written."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .._functions import WORDS
from .._functions.activation_words import VALUE, word_for
from .graph import Graph


def as_number(graph: Graph, node: int) -> int:
    """A condition counts as 0 or 1."""
    if not graph.nodes[node].declared.is_condition:
        return node
    return graph.apply("where", node, graph.constant(1), graph.constant(0))


def as_condition(graph: Graph, node: int) -> int:
    """A number holds where it is not 0."""
    if graph.nodes[node].declared.is_condition:
        return node
    return graph.apply("invert", graph.apply("equal", node, graph.constant(0)))


def apply(graph: Graph, word: str, *operands: int, exact: bool = False) -> int:
    """Each operand is read as the word needs it."""
    conditions = WORDS[word].takes_conditions
    read = (
        (as_condition if k < conditions else as_number)(graph, node)
        for k, node in enumerate(operands)
    )
    return graph.apply(word, *read, exact=exact)


def power(graph: Graph, base: int, exponent: int, exact: bool = False) -> int:
    """The powers in words.SHORT_POWERS take a few roundings, and no logarithm."""
    step, one = partial(apply, graph, exact=exact), graph.constant(1)
    match graph.value_of(exponent):
        case 0:
            return one
        case 1:
            return as_number(graph, base)
        case 2:
            return step("square", base)
        case 3:
            return step("multiply", step("square", base), base)
        case 4:
            return step("square", step("square", base))
        case -1:
            return step("divide", one, base)
        case -2:
            return step("divide", step("divide", one, base), base)
        case 0.5:
            return step("sqrt", base)
    return step("power", base, exponent)


def _operator(word: str, order: int = 1) -> Callable[..., Value]:
    return lambda self, *other: Words(self.graph).word(word, *(self, *other)[::order])


class Value:
    __slots__ = ("graph", "node")

    def __init__(self, graph: Graph, node: int) -> None:
        self.graph, self.node = graph, node

    @property
    def constant(self) -> float | None:
        return self.graph.value_of(self.node)

    __add__, __radd__ = _operator("add"), _operator("add", -1)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", -1)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", -1)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", -1)
    __lt__, __gt__ = _operator("less"), _operator("less", -1)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", -1)
    __and__, __or__, __invert__ = _operator("both"), _operator("either"), _operator("invert")
    __neg__, __abs__ = _operator("negative"), _operator("absolute")

    def __eq__(self, other: object) -> Value:  # type: ignore[override]
        return Words(self.graph).word("equal", self, other)

    def __ne__(self, other: object) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __pow__(self, exponent: Value | float) -> Value:
        return Value(self.graph, power(self.graph, self.node, Words(self.graph).of(exponent).node))


class Words:
    """The interpreter's words by name. An activation's parameters have their defaults."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def of(self, value: Any) -> Value:
        if isinstance(value, Value):
            return value
        return Value(self._graph, self._graph.constant(value))

    def number(self, value: Any) -> Value:
        return Value(self._graph, as_number(self._graph, self.of(value).node))

    def word(self, name: str, *values: Any) -> Value:
        nodes = (self.of(value).node for value in values)
        return Value(self._graph, apply(self._graph, name, *nodes))

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self.word("minimum", self.word("maximum", x, low), high)

    def exp(self, x: Value) -> Value:
        """The activation, as a rule has no use for subnormal results."""
        return self.exponential(x)

    def __getattr__(self, name: str) -> Callable[..., Value]:
        word = name if name in WORDS else word_for(name, VALUE)
        defaults = WORDS[word].defaults
        return lambda x, *given: self.word(word, x, *given, *defaults[len(given) :])
