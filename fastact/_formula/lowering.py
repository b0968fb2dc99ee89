"""From a tape's steps to a graph: what NumPy's words mean for booleans, numbers and arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._functions import WORDS
from .._functions.words import COMPOSED, NARROWED, ONLY_OF_BOOLEANS
from .geometry import Pattern, Span
from .graph import Check, Formula, Graph
from .reductions import reduced
from .steps import LEAVES, Step, cast_in, needed_steps, outside_nodes
from .values import Value, apply, as_condition, as_number, power


class Kinds(NamedTuple):
    """What a call's inputs are, by position."""

    booleans: frozenset[int] = frozenset()
    numbers: frozenset[int] = frozenset()  # of float64
    single: bool = False  # it computes in float32, so work on numbers alone is set apart
    exponents: tuple[tuple[int, float], ...] = ()  # those that are short powers, with their values
    integers: frozenset[int] = frozenset()
    pattern: Pattern | None = None  # without one, reductions are passed over


class _Lowered(NamedTuple):
    node: int
    boolean: bool = False
    wide: bool = False
    holds: str | None = None  # "integer", or a floating type that it was cast to


_WORD_OF = {ufunc: name for name, word in WORDS.items() for ufunc in word.numpy + word.scipy}


class _Lowering:
    def __init__(self, arity: int, kinds: Kinds) -> None:
        self.graph, self._single, self._exponents = (
            Graph(arity),
            kinds.single,
            dict(kinds.exponents),
        )

    def leaf(self, word: str, node: int) -> _Lowered:
        return _Lowered(node, word == "truth", self._single and word != "single")

    def narrow(self, value: _Lowered) -> int:
        if not value.wide:
            return value.node
        return self.graph.apply(NARROWED, as_number(self.graph, value.node))

    def __getattr__(self, ufunc: str) -> Callable[..., _Lowered]:
        return partial(self.word, ufunc)

    def word(self, ufunc: str, *operands: _Lowered | float) -> _Lowered:
        values = [
            each if isinstance(each, _Lowered) else self.leaf("number", self.graph.constant(each))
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
            return _Lowered(self.narrow(values[1]), booleans, holds=values[0].holds)
        if ufunc == "full_like":
            return self._stored_as("bool" if values[0].boolean else values[0].holds, values[1])
        if ufunc == "picked":
            if not values[1].boolean:
                raise TypeError("a traced function can index only by a condition, such as x[x > 0]")
            return values[0]
        if dtype := cast_in(ufunc):
            return self._cast(dtype, values[0])
        if ufunc == "exp" and self.graph.nodes[nodes[0]].word == "with_exp":
            return _Lowered(self.graph.nodes[nodes[0]].operands[1])
        if ufunc == "power":
            return _Lowered(self._power(*nodes), False, wide)
        name = _WORD_OF.get(ufunc, ufunc)
        name = (booleans and WORDS[name].of_booleans) or name
        kept = [values[k].boolean for k in WORDS[name].keeps_booleans]
        boolean = WORDS[name].is_condition or (bool(kept) and all(kept))
        return _Lowered(apply(self.graph, name, *nodes, exact=True), boolean, wide)

    def _stored_as(self, holds: str | None, value: _Lowered) -> _Lowered:
        """As NumPy converts what is assigned to an array of that type."""
        node = self.narrow(value)
        if holds == "bool":
            return _Lowered(as_condition(self.graph, node), boolean=True)
        word = "trunc" if holds == "integer" else f"as_{holds}"
        changes = word in WORDS and not (self._single and holds == "float32")
        if changes and not (value.boolean or value.holds == holds):
            node = apply(self.graph, word, node, exact=True)
        return _Lowered(as_number(self.graph, node), holds=holds)

    def _cast(self, dtype: str, value: _Lowered) -> _Lowered:
        if "int" in dtype and not (value.boolean or value.holds == "integer"):
            raise TypeError(
                f"a traced function can cast only a condition to {dtype}; for a number, use "
                "np.trunc, np.floor or np.rint, which keep it floating"
            )
        return self._stored_as("integer" if "int" in dtype else dtype, value)

    def _power(self, base: int, exponent: int) -> int:
        if exponent not in self._exponents:
            return power(self.graph, base, exponent, exact=True)
        short = power(self.graph, base, self.graph.constant(self._exponents[exponent]), exact=True)
        return apply(self.graph, "as_power", short, base, exponent)

    def reduction(
        self, word: str, terms: _Lowered, span: Span, counts: int, masked: bool
    ) -> _Lowered:
        """`counts` is the position of the geometry's among the call's numbers."""
        graph = self.graph
        present = Value(graph, graph.arity - 1) if masked else None
        if word == "count" and not (masked and span is not Span.NOTHING):
            node = graph.number(counts + span.value - 1) if span.value else graph.constant(1)
            return self.leaf("number", node)
        node = graph.constant(1) if word == "count" else as_number(graph, self.narrow(terms))
        result = reduced("sum" if word == "count" else word, Value(graph, node), span, present)
        if word in ("sum", "count"):
            return _Lowered(result.node, holds="integer" if terms.boolean else None)
        return _Lowered(result.node, terms.boolean)

    def call(self, callee: Any, values: Sequence[_Lowered]) -> list[_Lowered]:
        """One of fastact's own functions, which takes its inputs and then its numbers."""
        count = len(callee.inputs)
        wide = all(value.wide for value in values)
        nodes = [as_number(self.graph, v.node if wide else self.narrow(v)) for v in values]
        kinds = Kinds(
            frozenset(k for k in range(count) if values[k].boolean),
            frozenset(k for k in range(count) if values[k].wide and not wide),
            self._single and not wide,
            tuple(
                (k, self._exponents[nodes[k]]) for k in range(count) if nodes[k] in self._exponents
            ),
            frozenset(k for k in range(count) if values[k].holds == "integer"),
        )
        formula = callee.formula(kinds)
        places = self.graph.include(formula, nodes[:count], nodes[count:])
        if callee.checked:
            key, positions = callee.checked
            parameters = (as_number(self.graph, self.narrow(values[k])) for k in positions)
            self.graph.checks[Check(key, tuple(parameters))] = None
        casts = zip(formula.results, callee.casts, strict=True)
        return [_Lowered(places[k], cast == "bool", wide) for k, cast in casts]


def lower(
    arity: int,
    steps: Sequence[Step],
    results: Sequence[int],
    operands: Sequence[int],
    fixed: Sequence[float] | None,
    reduces: bool,
    kinds: Kinds,
) -> Formula:
    """Its inputs are those of the `arity` arguments that are operands, the outside arrays, and if
    it `reduces`, which entries are present."""
    needed, inputs = needed_steps(arity, steps, results), [*operands, *outside_nodes(arity, steps)]
    lowering = _Lowering(len(inputs) + reduces, kinds)
    graph, numbers = lowering.graph, 0
    counts = sum(step[0] in LEAVES for step in steps) if fixed is None else 0
    spans, masked = (
        dict(kinds.pattern.spans if kinds.pattern else ()),
        bool(kinds.pattern and kinds.pattern.is_masked),
    )
    several: dict[int, list[_Lowered]] = {}
    values = {
        k: _Lowered(
            i, i in kinds.booleans, i in kinds.numbers, "integer" if i in kinds.integers else None
        )
        for i, k in enumerate(inputs)
    }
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
        elif not isinstance(word, tuple):
            several[k] = lowering.call(word, [values[each] for each in taken])
            values[k] = several[k][0]
        elif word[0] == "view":
            values[k] = values[taken[0]]
        else:
            span = spans.get(k, Span.NOTHING)
            values[k] = lowering.reduction(word[0], values[taken[0]], span, counts, masked)
    return graph.formula([as_number(graph, lowering.narrow(values[k])) for k in results])
