"""Formulas as lists of nodes. Each node follows its operands, so nothing here needs recursion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import copysign
from typing import NamedTuple

from .._functions.words import ARITHMETIC

INPUT, CONSTANT = "input", "constant"
CONDITIONS = frozenset(("less", "less_equal", "equal", "both", "either", "invert"))


class Node(NamedTuple):
    word: str
    operands: tuple[int, ...] = ()
    value: float = 0.0  # of a constant


class Formula(NamedTuple):
    """Its first `arity` nodes are its inputs."""

    arity: int
    nodes: tuple[Node, ...]
    results: tuple[int, ...]


class Graph:
    """Builds a formula. A node that is asked for twice is made once."""

    def __init__(self, arity: int) -> None:
        self.arity = arity
        self.nodes = [Node(INPUT)] * arity
        self._known: dict[object, int] = {}

    def _add(self, key: object, node: Node) -> int:
        place = self._known.setdefault(key, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place

    def constant(self, value: float) -> int:
        return self._add(repr(value), Node(CONSTANT, (), value))  # by text, for -0.0 and NaN

    def value_of(self, node: int) -> float | None:
        return self.nodes[node].value if self.nodes[node].word == CONSTANT else None

    def apply(self, word: str, *operands: int) -> int:
        if word in ARITHMETIC and ARITHMETIC[word].commutes:  # a constant goes second
            keeps_order = word in ("maximum", "minimum") and self.value_of(operands[0]) is None
            if not keeps_order:  # which decides their ties
                first = sorted(operands[:2], key=lambda k: (self.value_of(k) is not None, k))
                operands = (*first, *operands[2:])
        simpler = self._simplified(word, operands)
        return self._add(node := Node(word, operands), node) if simpler is None else simpler

    def _simplified(self, word: str, operands: tuple[int, ...]) -> int | None:
        """Only by rules that hold for infinities and NaN too."""
        a, b = operands[0], self.value_of(operands[-1])
        if word in ("negative", "invert") and self.nodes[a].word == word:
            return self.nodes[a].operands[0]
        if word == "negative" and b is not None:
            return self.constant(-b)
        if word in ("multiply", "divide", "chain") and b in (1, -1):
            return a if b == 1 else self.apply("negative", a)
        if word in ("multiply", "chain") and a == operands[1]:
            return self.apply("square", a)
        for factor, other in (operands, operands[::-1]) if word == "chain" else ():
            if self.nodes[factor].word == "where":  # between 0 and 1, as the slope of a clamp is
                condition, *branches = self.nodes[factor].operands
                if set(map(self.value_of, branches)) == {0, 1}:
                    products = (other if self.value_of(k) else k for k in branches)
                    return self.apply("where", condition, *products)
        if word == "subtract" and b == 0 and copysign(1, b) > 0:
            return a
        if word == "divide" and b is not None and 2**-100 < abs(b) < 2**100:
            return self.apply("multiply", a, self.constant(1 / b))
        if word == "where" and operands[1] == operands[2]:
            return operands[1]
        if word == "where" and self.nodes[a].word == "invert":
            return self.apply("where", self.nodes[a].operands[0], operands[2], operands[1])
        return None

    def copy(self, word: str, operands: Sequence[int], value: float) -> int:
        """Another formula's node, given where its operands lie in this one."""
        return self.constant(value) if word == CONSTANT else self.apply(word, *operands)

    def replay(self, formula: Formula, inputs: Sequence[int]) -> list[int]:
        """Copies a formula onto these nodes, and returns where each of its own went."""
        places = list(inputs)
        for word, operands, value in formula.nodes[formula.arity :]:
            places.append(self.copy(word, [places[k] for k in operands], value))
        return places

    def formula(self, results: Sequence[int]) -> Formula:
        """With only the nodes that the results need."""
        kept = sorted(needed(self.nodes, results) | set(range(self.arity)))
        places = {old: new for new, old in enumerate(kept)}
        nodes = [
            self.nodes[k]._replace(operands=tuple(map(places.__getitem__, self.nodes[k].operands)))
            for k in kept
        ]
        return Formula(self.arity, tuple(nodes), tuple(places[k] for k in results))


def needed(nodes: Sequence[Node], results: Iterable[int]) -> set[int]:
    found = set(results)
    for k in reversed(range(len(nodes))):
        if k in found:
            found.update(nodes[k].operands)
    return found
