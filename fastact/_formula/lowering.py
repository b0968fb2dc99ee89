"""From a tape's steps to a graph: what NumPy's words mean for booleans, numbers and arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._functions import WORDS
from .._functions.words import COMPOSED, NARROWED, ONLY_OF_BOOLEANS
from .graph import Check, Formula, Graph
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


# A step has the name of the ufunc that was called. SciPy's are found by name, as it is optional.
_WORD_OF = {ufunc: name for name, word in WORDS.items() for ufunc in word.numpy + word.scipy}
SPELLINGS: dict[Any, str] = {
    **{getattr(np, ufunc): ufunc for word in WORDS.values() for ufunc in word.numpy},
    **{getattr(np, ufunc): ufunc for ufunc in COMPOSED},
    **{ufunc: ufunc for word in WORDS.values() for ufunc in word.scipy},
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

    def __getattr__(self, ufunc: str) -> Callable[..., _Lowered]:
        return partial(self.word, ufunc)

    def word(self, ufunc: str, *operands: _Lowered | int) -> _Lowered:
        values = [
            self.leaf("number", self.graph.constant(each)) if isinstance(each, int) else each
            for each in operands
        ]
        wide, booleans = all(v.wide for v in values), all(v.boolean for v in values)
        nodes = [value.node if wide else self.narrow(value) for value in values]
        if ufunc in ONLY_OF_BOOLEANS and not booleans:
            raise TypeError("&, |, ^ and ~ take conditions, such as (x > 0) & (x < 1)")
        if ufunc in COMPOSED:
            composed: _Lowered = COMPOSED[ufunc](self, *values)
            return composed
        if ufunc == "written":  # an array keeps its type
            return _Lowered(self.narrow(values[1]), booleans)
        if ufunc == "power":
            return _Lowered(power(self.graph, nodes[0], nodes[1], exact=True), False, wide)
        name = _WORD_OF.get(ufunc, ufunc)
        name = (booleans and WORDS[name].of_booleans) or name
        kept = [values[k].boolean for k in WORDS[name].keeps_booleans]
        boolean = WORDS[name].is_condition or (bool(kept) and all(kept))
        return _Lowered(apply(self.graph, name, *nodes, exact=True), boolean, wide)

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
