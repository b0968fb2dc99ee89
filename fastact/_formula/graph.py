"""Formulas as lists of nodes. Each node follows its operands, so nothing here needs recursion."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import copysign, frexp
from typing import NamedTuple

from .._functions import WORDS
from .._functions.words import ARITHMETIC, FALLBACK, NARROWED, Sign, Word, not_negative

# The leaves. A constant is fixed, and a number comes with each call.
INPUT, CONSTANT, NUMBER = "input", "constant", "number"
_LEAF = Word(0)


class Node(NamedTuple):
    word: str
    operands: tuple[int, ...] = ()
    value: float = 0.0  # a constant, or a number's position
    exact: bool = False  # the user wrote it, so it rounds as NumPy does

    @property
    def declared(self) -> Word:
        return WORDS[self.word] if self.operands else _LEAF


class Check(NamedTuple):
    """Parameters that a built-in function would check."""

    key: str  # as in checks.py
    parameters: tuple[int, ...]


class Formula(NamedTuple):
    """Its first `arity` nodes are its inputs."""

    arity: int
    nodes: tuple[Node, ...]
    results: tuple[int, ...]
    checks: tuple[Check, ...] = ()


class Graph:
    """Builds a formula. A node that is asked for twice is made once."""

    def __init__(self, arity: int) -> None:
        self.arity = arity
        self.nodes = [Node(INPUT)] * arity
        self.signs = [Sign.ANY] * arity
        self.checks: dict[Check, None] = {}
        self.is_plain = False  # for now, products need not take 0 times infinity for 0
        self._known: dict[object, int] = {}

    def _add(self, key: object, node: Node) -> int:
        place = self._known.setdefault(key, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
            self.signs.append(self._sign_of(node))
        return place

    def _sign_of(self, node: Node) -> Sign:
        given = [self.signs[k] for k in node.operands]
        if node.word == CONSTANT:
            return Sign((node.value >= 0) + (node.value > 0))
        exponent = self.value_of(node.operands[1]) if node.word == "power" else None
        is_even = exponent is not None and exponent % 2 == 0
        return (not_negative if is_even else node.declared.sign)(*given)

    def constant(self, value: float) -> int:
        return self._add(repr(float(value)), Node(CONSTANT, (), float(value)))  # for -0.0 and NaN

    def number(self, position: int) -> int:
        return self._add(node := Node(NUMBER, (), position), node)

    def value_of(self, node: int) -> float | None:
        return self.nodes[node].value if self.nodes[node].word == CONSTANT else None

    def apply(self, word: str, *operands: int, exact: bool = False) -> int:
        if word in ARITHMETIC and ARITHMETIC[word].commutes:  # a constant goes second
            first = sorted(operands[:2], key=lambda k: (self.value_of(k) is not None, k))
            operands = (*first, *operands[2:])
        if (simpler := self._simplified(word, operands, exact)) is not None:
            return simpler
        if (
            self.is_plain
            and word == "weighted"
            and self.nodes[operands[0]].word == "share_of_maximum"
        ):
            return self.apply("times_share", *self.nodes[operands[0]].operands, operands[1])
        if self.is_plain and WORDS[word].plain:
            return self.apply(WORDS[word].plain, *operands)
        if (written := self._known.get(Node(word, operands, exact=True))) is not None:
            return written
        return self._add(node := Node(word, operands, exact=exact), node)

    def _simplified(self, word: str, operands: tuple[int, ...], exact: bool) -> int | None:
        """Only by rules that hold for infinities and NaN too, and keep an exact node's bits."""
        a, b = operands[0], self.value_of(operands[-1])
        if word in ("negative", "invert") and self.nodes[a].word == word:
            return self.nodes[a].operands[0]
        if word == "negative" and b is not None:
            return self.constant(-b)
        if word == NARROWED and not self.nodes[a].operands:
            return a
        if word in ("multiply", "divide", "chain", "weighted") and b in (1, -1):
            return a if b == 1 else self.apply("negative", a, exact=exact)
        if word == "multiply" and self.value_of(a) == 1:
            return operands[1]
        if word in ("multiply", "chain") and a == operands[1]:
            return self.apply("square", a, exact=exact)
        for factor, other in (operands, operands[::-1]) if word == "chain" else ():
            if self.nodes[factor].word == "where":  # between 0 and 1, as the slope of a step is
                condition, *branches = self.nodes[factor].operands
                if set(map(self.value_of, branches)) == {0, 1}:
                    products = (other if self.value_of(k) else k for k in branches)
                    return self.apply("where", condition, *products)
        if word == "add" and a == operands[1]:
            return self.apply("multiply", a, self.constant(2), exact=exact)
        for term, other in (operands, operands[::-1]) if word == "add" else ():
            if self.nodes[term].word == "negative":
                return self.apply("subtract", other, *self.nodes[term].operands, exact=exact)
        if word == "multiply" and b is not None and not exact and self.nodes[a].word == word:
            first, second = self.nodes[a].operands
            if 2**-30 < abs(both := b * (self.value_of(second) or 0)) < 2**30:
                return self.apply(word, first, self.constant(both))
        if word == "subtract" and b == 0 and copysign(1, b) > 0:
            return a
        if b is not None and 2**-100 < abs(b) < 2**100:
            if word == "divide" and (not exact or abs(frexp(b)[0]) == 0.5):
                return self.apply("multiply", a, self.constant(1 / b), exact=exact)
            if word == "weighted":
                return self.apply("multiply", *operands)
        if word in ("where", FALLBACK) and operands[-2] == operands[-1]:
            return operands[-1]
        if word == "absolute" and not exact and self.signs[a] is Sign.POSITIVE:
            return a
        if word == "where" and not exact and self.nodes[a].word == "less":
            value, bound = self.nodes[a].operands
            if self.signs[value] and (least := self.value_of(bound)) is not None and least <= 0:
                return operands[2]
        if word == "where" and self.nodes[a].word == "invert":
            condition = self.nodes[a].operands[0]
            return self.apply("where", condition, operands[2], operands[1], exact=exact)
        return None

    def copy(self, node: Node, places: Sequence[int] | dict[int, int]) -> int:
        """Another formula's node, given where its operands lie in this one."""
        if node.word == CONSTANT:
            return self.constant(node.value)
        if node.word == NUMBER:
            return self.number(int(node.value))
        return self.apply(node.word, *(places[k] for k in node.operands), exact=node.exact)

    def replay(
        self, formula: Formula, inputs: Sequence[int], numbers: Sequence[int] = ()
    ) -> list[int]:
        """Copies a formula onto these nodes, and returns where each of its own went."""
        places = list(inputs)
        for node in formula.nodes[formula.arity :]:
            replaced = numbers and node.word == NUMBER
            places.append(numbers[int(node.value)] if replaced else self.copy(node, places))
        return places

    def include(
        self, formula: Formula, inputs: Sequence[int], numbers: Sequence[int] = ()
    ) -> list[int]:
        """The same, with its checks."""
        places = self.replay(formula, inputs, numbers)
        self.checks |= dict.fromkeys(_moved(formula.checks, places))
        return places

    def formula(self, results: Sequence[int]) -> Formula:
        """With only the nodes that the results and the checks need."""
        roots = [*results, *(k for check in self.checks for k in check.parameters)]
        kept = sorted(needed(self.nodes, roots) | set(range(self.arity)))
        places = {old: new for new, old in enumerate(kept)}
        nodes = [
            self.nodes[k]._replace(operands=tuple(map(places.__getitem__, self.nodes[k].operands)))
            for k in kept
        ]
        results = tuple(places[k] for k in results)
        return Formula(self.arity, tuple(nodes), results, _moved(self.checks, places))


def _moved(checks: Iterable[Check], places: Sequence[int] | dict[int, int]) -> tuple[Check, ...]:
    return tuple(Check(name, tuple(places[k] for k in nodes)) for name, nodes in checks)


def usual_nodes(nodes: Sequence[Node]) -> list[Node]:
    """Without what they fall back on."""
    return [n._replace(operands=n.operands[:1]) if n.word == FALLBACK else n for n in nodes]


def needed(nodes: Sequence[Node], results: Iterable[int]) -> set[int]:
    found = set(results)
    for k in reversed(range(len(nodes))):
        if k in found:
            found.update(nodes[k].operands)
    return found


def cost_of(nodes: Sequence[Node], results: Iterable[int]) -> int:
    return sum(nodes[k].declared.cost for k in needed(nodes, results) if nodes[k].operands)
