"""Reductions as nodes of a graph, and gradients through them.

A node's *depth* is the number of reductions that must end before it can start. The nodes of one
depth are an elementwise formula, with the usual derivatives. From depth to depth the gradient goes
backwards: that of a sum goes to each of its terms, and that of a broadcast value is a sum.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf, nan
from operator import or_

from .._functions.words import FALLBACK
from .derivatives import Seed, loosened, quick_and_careful
from .geometry import Level, Pattern, Span
from .graph import INPUT, Formula, Graph, Node
from .scales import sources_of_scales
from .values import Value, Words

# The words that take a value down from a level to the next.
SUMS = {Level.ENTRY: "row_sum", Level.ROW: "total_sum"}
MAXIMA = {Level.ENTRY: "row_max", Level.ROW: "total_max"}
TAKES = {word: level for words in (SUMS, MAXIMA) for level, word in words.items()}

_DESCENTS = {
    Span.NOTHING: (),
    Span.A_ROW: (Level.ENTRY,),
    Span.THE_ROWS: (Level.ROW,),
    Span.EVERYTHING: (Level.ENTRY, Level.ROW),
}


_Both = tuple[Value, Value]  # a quick gradient, and the careful one
_DEPTHS_BETWEEN_CHECKS = 4


def _plus(a: _Both | None, b: _Both) -> _Both:
    return b if a is None else (a[0] + b[0], a[1] + b[1])


def levels_of(nodes: Sequence[Node], inputs: Sequence[Level]) -> list[Level]:
    levels = list(inputs)
    for node in nodes[len(inputs) :]:
        own = max((levels[k] for k in node.operands), default=Level.TOTAL)
        levels.append(Level(TAKES[node.word] - 1) if node.word in TAKES else own)
    return levels


def _where_present(value: Value, level: Level, present: Value | None, otherwise: float) -> Value:
    """A row is present if any of its entries is."""
    f = Words(value.graph)
    if present is None or level is Level.TOTAL:
        return value
    return f.where(present if level is Level.ENTRY else f.row_max(present), value, otherwise)


def reduced(word: str, terms: Value, span: Span, present: Value | None) -> Value:
    """The sum, the minimum, or else the maximum. Equal extremes share its gradient."""
    if span is Span.ANY_ROW:
        return reduced("max", reduced(word, terms, Span.A_ROW, present), Span.THE_ROWS, present)
    if word == "min":
        return -reduced("max", -terms, span, present)
    f, levels = Words(terms.graph), _DESCENTS[span]
    if not levels:
        return f.number(terms)
    words, neutral = (SUMS, 0) if word == "sum" else (MAXIMA, -inf)
    result = _where_present(terms, levels[0], present, neutral)
    for level in levels:
        result = f.word(words[level], result)
    if word == "sum":
        return result
    share = f.where(terms == result, 1, f.where(result == result, 0, nan))
    chosen, ties = (
        reduced("sum", each, span, present) for each in (f.weighted(share, terms), share)
    )
    return f.with_slope_of(result, chosen / ties)


def depths_of(nodes: Sequence[Node]) -> list[int]:
    depths: list[int] = []
    for node in nodes:
        depths.append((node.word in TAKES) + max((depths[k] for k in node.operands), default=0))
    return depths


def _down_to(
    nodes: Sequence[Node], roots: Sequence[int], is_input: Callable[[int], bool]
) -> tuple[Formula, list[int]]:
    """What lies between the roots and some inputs; and for each of its nodes, the original."""
    found, waiting = set[int](), list(roots)
    while waiting:
        if (k := waiting.pop()) not in found:
            found.add(k)
            waiting += () if is_input(k) else nodes[k].operands
    order = sorted(found, key=lambda k: (not is_input(k), k))
    moved, arity = {old: new for new, old in enumerate(order)}, sum(map(is_input, order))
    own = [
        nodes[k]._replace(operands=tuple(moved[i] for i in nodes[k].operands))
        for k in order[arity:]
    ]
    return Formula(arity, (*[Node(INPUT)] * arity, *own), tuple(moved[k] for k in roots)), order


def _is_checked(node: Node, depth: int) -> bool:
    """Whether its two gradients become one. The careful part can then start there."""
    return node.word in TAKES or (depth > 0 and depth % _DEPTHS_BETWEEN_CHECKS == 0)


class _Backwards:
    """The gradients of a formula's nodes, as far as they are known, by the levels that they came
    from."""

    def __init__(
        self, formula: Formula, graph: Graph, levels: list[Level], wanted: Sequence[int]
    ) -> None:
        self._nodes, self._graph, self._levels = formula.nodes, graph, levels
        self.places = graph.include(formula, range(formula.arity))
        self._depths, self._varying, self._on_a_pole = (
            depths_of(formula.nodes),
            set(wanted),
            set[int](),
        )
        for k, (word, operands, *_) in enumerate(formula.nodes):
            declared = formula.nodes[k].declared
            is_level = declared.is_condition or word in (*MAXIMA.values(), "stop_gradient")
            if self._varying.intersection(operands) and not is_level:
                self._varying.add(k)
            own = (operands[pole.operand] for pole in declared.poles)
            has_pole = any(i in self._varying and levels[i] is Level.ENTRY for i in own)
            if levels[k] is Level.ENTRY and (has_pole or self._on_a_pole.intersection(operands)):
                self._on_a_pole.add(k)
        self._scaled_by = sources_of_scales(formula.nodes, levels, self._varying)
        self._parts: dict[int, dict[Level, _Both]] = defaultdict(dict)
        self._seeds: dict[tuple[int, Level], list[Seed]] = defaultdict(list)

    def seed(self, seed: Seed, level: Level) -> None:
        if seed.node in self._varying:
            self._seeds[self._depths[seed.node], level].append(seed)

    def _scale(self, k: int, word: str = "gradient_scale") -> Value | None:
        """Of a node at which the gradient stops. Inputs have none, nor have checked entries."""
        node = self._nodes[k]
        is_carried = node.word in TAKES or (
            node.operands and not _is_checked(node, self._depths[k])
        )
        if not (is_carried and k in self._scaled_by):
            return None
        return Words(self._graph).word(word, Value(self._graph, self.places[self._scaled_by[k]]))

    def _unless_scaled(self, k: int, quick: Value) -> Value:
        """A sum's quick gradient knows of no scale, so it is NaN wherever there is one."""
        one = self._scale(k, "one_unless_scaled") if self._nodes[k].word in TAKES else None
        return quick if one is None else quick * one

    def _both(self, k: int) -> _Both:
        """Of the node's own level."""
        f, total = Words(self._graph), None
        for level in reversed(Level):
            if (part := self._parts[k].get(level)) is not None:
                total = _plus(total, part)
            if total is not None and level > self._levels[k]:
                total = (f.word(SUMS[level], f.word(FALLBACK, *total)),) * 2
        return total or (f.of(0), f.of(0))

    def gradient(self, k: int) -> Value:
        return Words(self._graph).word(FALLBACK, *self._both(k))

    def _at_a_root(self, k: int) -> Value | None:
        """Where a sum may have an infinite slope, as that of np.sqrt(x).sum() has at 0."""
        node, f, found = self._nodes[k], Words(self._graph), list[Value]()
        if node.word != SUMS[Level.ENTRY] or node.operands[0] not in self._on_a_pole:
            return None
        _, beneath = _down_to(self._nodes, node.operands, lambda i: i not in self._on_a_pole)
        for own in (self._nodes[i] for i in beneath if i in self._on_a_pole):
            if own.declared.ends_at_zero:
                base, *exponent = (Value(self._graph, self.places[i]) for i in own.operands)
                found.append((base == 0) & (exponent[0] < 1) if exponent else base == 0)
        return f.row_sum(reduce(or_, found)) > 0 if found else None

    def _pull(self, depth: int, level: Level) -> None:
        """A pole must see the zeros that follow it, so the gradient does not stop above one."""

        def is_input(k: int) -> bool:
            node = self._nodes[k]
            is_earlier = self._levels[k] is Level.ENTRY and self._depths[k] < depth
            may_stop = k not in self._on_a_pole and not node.declared.is_condition
            return node.word in (INPUT, *TAKES) or (is_earlier and may_stop)

        seeds = self._seeds.pop((depth, level), [])
        part, order = _down_to(self._nodes, [seed.node for seed in seeds], is_input)
        seeds = [seed._replace(node=k) for seed, k in zip(seeds, part.results, strict=True)]
        wanted = [i for i in range(part.arity) if order[i] in self._varying]
        steep = {i: at for i in wanted if (at := self._at_a_root(order[i]))}
        scales = {i: scale for i in wanted if (scale := self._scale(order[i]))}
        found = quick_and_careful(
            self._graph, part, [self.places[k] for k in order], seeds, wanted, steep, scales
        )
        for k, (quick, careful) in zip((order[i] for i in wanted), found, strict=True):
            if careful.constant != 0:
                both = self._unless_scaled(k, quick), careful
                self._parts[k][level] = _plus(self._parts[k].get(level), both)

    def run(self) -> None:
        by_depth = defaultdict(list)
        for k in self._varying:
            if (node := self._nodes[k]).operands:
                by_depth[self._depths[k] - (node.word in TAKES)].append(k)
        for depth in range(max(self._depths), -1, -1):
            for k in sorted(by_depth[depth]):
                taken = TAKES.get(self._nodes[k].word)
                if self._parts[k]:
                    is_checked = _is_checked(self._nodes[k], depth)
                    quick, careful = (self.gradient(k),) * 2 if is_checked else self._both(k)
                    seeded = self._nodes[k].operands[0] if taken else k
                    seed = Seed(
                        seeded, careful, self._unless_scaled(k, quick), "chain", self._scale(k)
                    )
                    self.seed(seed, taken or Level.ENTRY)
            for level in Level:
                self._pull(depth, level)


def gradients(
    formula: Formula,
    pattern: Pattern,
    wanted: Sequence[int],
    given: Sequence[int],
    with_values: bool,
) -> Formula:
    """As for an elementwise formula. A gradient has its input's level, and may yet need a sum along
    axes that the input lacks. The formula's last input says which entries are present."""
    graph = Graph(formula.arity + len(given))
    inputs = [extent.level if extent else Level.TOTAL for extent in pattern.inputs[: formula.arity]]
    backwards = _Backwards(formula, graph, levels_of(formula.nodes, inputs), wanted)
    present = Value(graph, formula.arity - 1) if pattern.is_masked else None
    for i, result in enumerate(given or range(len(formula.results))):
        g = Value(graph, formula.arity + i) if given else Words(graph).of(1)
        level = pattern.results[result]
        backwards.seed(Seed(formula.results[result], _where_present(g, level, present, 0)), level)
    backwards.run()
    values = [backwards.places[k] for k in formula.results] * with_values
    return loosened(
        graph.formula(values + [backwards.gradient(k).node for k in wanted]), len(values)
    )
