"""From a tape's steps to a graph: what NumPy's words mean for booleans, numbers and arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .graph import NARROWED, Check, Formula, Graph
from .values import apply, as_number, power

Step = tuple[Any, ...]  # a word or a callee, and the nodes that it takes
LEAVES = ("number", "single", "truth")  # a number of float64, a narrower one, and a boolean


class Kinds(NamedTuple):
    """What a call's inputs are, by position."""

    booleans: frozenset[int] = frozenset()
    numbers: frozenset[int] = frozenset()  # of float64
    single: bool = False  # it computes in float32, so work on numbers alone is set apart


class _Lowered(NamedTuple):
    node: int
    boolean: bool = False
    wide: bool = False


_THEMSELVES = """add subtract multiply divide negative absolute sign square sqrt maximum minimum
less less_equal equal exp expm1 log log1p logaddexp sin cos arctan"""
_RENAMED = {
    "fabs": "absolute",
    "tanh": "tanh_value",
    "expit": "sigmoid_value",
    **dict.fromkeys(("logical_and", "bitwise_and"), "both"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "either"),
    "logical_not": "invert",
}
_COMPOSED = "positive power reciprocal greater greater_equal not_equal logical_xor bitwise_xor"
_FROM_SCIPY = ("erf", "erfc", "ndtr", "expit")
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
_OF_BOOLEANS = {"add": "either", "maximum": "either", "multiply": "both", "minimum": "both"}
_GIVE_BOOLEANS = ("less", "less_equal", "equal", "both", "either", "invert")

# From NumPy's ufuncs, and from the names of SciPy's, to the words of steps.
SPELLINGS: dict[Any, str] = {
    name if name in _FROM_SCIPY else getattr(np, name): name
    for name in (*_THEMSELVES.split(), *_RENAMED, *_COMPOSED.split(), *_FROM_SCIPY, "invert")
}


class _Lowering:
    def __init__(self, arity: int, single: bool) -> None:
        self.graph, self._single = Graph(arity), single

    def leaf(self, word: str, node: int) -> _Lowered:
        return _Lowered(node, word == "truth", self._single and word != "single")

    def narrow(self, value: _Lowered) -> int:
        if not value.wide:
            return value.node
        return self.graph.apply(NARROWED, as_number(self.graph, value.node))

    def word(self, word: str, *values: _Lowered) -> _Lowered:
        wide, booleans = all(v.wide for v in values), all(v.boolean for v in values)
        nodes = [value.node if wide else self.narrow(value) for value in values]
        if word in _BITWISE and not booleans:
            raise TypeError("&, |, ^ and ~ take conditions, such as (x > 0) & (x < 1)")
        match word:
            case "positive":
                return values[0]
            case "written":  # an array keeps its type
                return _Lowered(self.narrow(values[1]), booleans)
            case "power":
                return _Lowered(power(self.graph, nodes[0], nodes[1], exact=True), False, wide)
            case "reciprocal":
                return self.word("divide", self.leaf("number", self.graph.constant(1)), *values)
            case "greater" | "greater_equal":
                return self.word(word.replace("greater", "less"), *values[::-1])
            case "not_equal":
                return self.word("invert", self.word("equal", *values))
            case "logical_xor" | "bitwise_xor":
                return self.word("not_equal", *(self.word("logical_not", v) for v in values))
        boolean = booleans and word == "absolute"
        boolean |= word == "where" and values[1].boolean and values[2].boolean
        word = _OF_BOOLEANS[word] if booleans and word in _OF_BOOLEANS else _RENAMED.get(word, word)
        node = apply(self.graph, word, *nodes, exact=True)
        return _Lowered(node, boolean or word in _GIVE_BOOLEANS, wide)

    def call(self, callee: Any, values: Sequence[_Lowered]) -> list[_Lowered]:
        """One of fastact's own functions, which takes its inputs and then its numbers."""
        count = len(callee.inputs)
        wide = all(value.wide for value in values)
        nodes = [as_number(self.graph, v.node if wide else self.narrow(v)) for v in values]
        kinds = Kinds(
            frozenset(k for k in range(count) if values[k].boolean),
            frozenset(k for k in range(count) if values[k].wide and not wide),
            self._single and not wide,
        )
        formula = callee.formula(kinds)
        places = self.graph.include(formula, nodes[:count], nodes[count:])
        if callee.checked:
            activation, positions = callee.checked
            parameters = (as_number(self.graph, self.narrow(values[k])) for k in positions)
            self.graph.checks[Check(activation, tuple(parameters))] = None
        return [_Lowered(places[k], False, wide) for k in formula.results]


def taken_by(step: Step) -> Sequence[int]:
    return () if step[0] == "constant" else step[1:2] if step[0] == "result" else step[1:]


def lower(
    arity: int,
    steps: Sequence[Step],
    results: Sequence[int],
    operands: Sequence[int],
    fixed: Sequence[float] | None,
    kinds: Kinds,
) -> Formula:
    """Its inputs are those of the `arity` arguments that are operands, and the outside arrays."""
    needed = set(results)
    for k in reversed(range(len(steps))):
        needed.update(taken_by(steps[k]) if arity + k in needed else ())
    inputs = [*operands, *(arity + k for k, step in enumerate(steps) if step[0] == "outside")]
    lowering = _Lowering(len(inputs), kinds.single)
    graph, numbers = lowering.graph, 0
    several: dict[int, list[_Lowered]] = {}
    values = {k: _Lowered(i, i in kinds.booleans, i in kinds.numbers) for i, k in enumerate(inputs)}
    for k, (word, *taken) in enumerate(steps, arity):
        if word in LEAVES:
            node = graph.number(numbers) if fixed is None else graph.constant(fixed[numbers])
            values[k], numbers = lowering.leaf(word, node), numbers + 1
        elif k not in needed or word == "outside":
            continue
        elif word == "constant":
            values[k] = lowering.leaf("number", graph.constant(*taken))
        elif word == "result":
            values[k] = several[taken[0]][taken[1]]
        elif isinstance(word, str):
            values[k] = lowering.word(word, *(values[each] for each in taken))
        else:
            several[k] = lowering.call(word, [values[each] for each in taken])
            values[k] = several[k][0]
    return graph.formula([as_number(graph, lowering.narrow(values[k])) for k in results])
