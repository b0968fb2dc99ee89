"""A formula as programs for the interpreter, which holds one running value in registers.

A step takes that value and others from memory, and leaves its result as the running value. So the
nodes are ordered to follow on from each other, and a value is saved only if a later step needs it.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .._functions.words import FALLBACK, NARROWED, SECOND
from .graph import CONSTANT, INPUT, NUMBER, Formula, Graph, Node, cost_of, needed, usual_nodes
from .merging import merged


class Listing(NamedTuple):
    """The places that steps name are the job's operands, then the constants, then temporaries."""

    steps: list[tuple[str, tuple[int, ...]]]
    operands: int
    constants: list[float | int]  # an int is a position among the call's numbers
    temporaries: int
    cost: int


class Hoisted(NamedTuple):
    """A program that gives one array from some of the job's operands; or one of those itself."""

    places: tuple[int, ...]
    listing: Listing | None


class Preparation(NamedTuple):
    """The call's numbers are those that it was given, then its `scalars`, and then the results of
    each of the `preludes`, which run in float64 on the numbers alone."""

    scalars: list[int]  # places
    preludes: list[Listing]
    checks: list[tuple[Any, list[Hoisted | float | int]]]  # a built-in, and its parameters


_RESULTS_OF_A_PRELUDE = 6

# A step with nodes where it will have places: its word, the nodes that it reads, and its target.
_Step = tuple[str, tuple[int, ...], int | None]


def _in_order(nodes: Sequence[Node], results: Sequence[int]) -> list[int]:
    """Depth first, and the deeper operand first, which leaves the fewest values waiting."""
    depths: list[int] = []
    for node in nodes:
        depths.append(1 + max((depths[k] for k in node.operands), default=-1))
    order: dict[int, None] = {}
    waiting = sorted(results, key=depths.__getitem__, reverse=True)
    while waiting:
        k = waiting[-1]
        missing = [each for each in nodes[k].operands if depths[each] and each not in order]
        if missing:
            waiting += sorted(missing, key=depths.__getitem__)
        elif depths[waiting.pop()]:
            order.setdefault(k)
    return list(order)


def _running_operand(
    node: Node, running: int | None, uniform: Container[int]
) -> tuple[int, tuple[int, ...]]:
    """Which operand a step takes as its running value, and the operands in the step's order.
    It is quicker to take a `uniform` one as a number."""
    word, operands = node.declared, node.operands

    def cost(k: int) -> tuple[bool, bool]:
        return operands[k] != running, operands[k] in uniform

    if word.commutes and cost(1) < cost(0):
        operands = (operands[1], operands[0], *operands[2:])
    return min(word.running, key=cost), operands


def _steps(
    nodes: Sequence[Node],
    arity: int,
    stored: Mapping[int, int],
    in_place: bool,
    uniform: Container[int],
) -> list[_Step]:
    """`stored` has the node for each output. In place, all reading and checking comes first."""
    order, unstored = _in_order(nodes, list(stored.values())), dict(stored)
    looks_back = (min(nodes[k].operands) < arity or nodes[k].word == FALLBACK for k in order)
    last_read = max((i for i, looks in enumerate(looks_back) if looks), default=0)
    reads_at_end = any(k < arity for k in stored.values())

    steps: list[_Step] = []
    running, seconds = None, {nodes[k].operands[0]: k for k in order if nodes[k].word == SECOND}
    for i, k in enumerate(order):
        if (node := nodes[k]).word == SECOND:
            continue
        is_check = node.word == FALLBACK and len(node.operands) == 1
        position, taken = (
            (0, node.operands) if is_check else _running_operand(node, running, uniform)
        )
        if taken[position] != running:
            steps.append(("load", (taken[position],), None))
        second = seconds.get(k, -1) if node.declared.gives_two else None
        from_memory = taken[:position] + taken[position + 1 :]
        steps.append(("check" if is_check else f"{node.word}_{position}", from_memory, second))
        steps.append(("save", (), running := k))
        if not in_place or (i >= last_read and not reads_at_end):
            for output in [output for output, result in unstored.items() if result == k]:
                steps.append(("store", (), output))
                del unstored[output]
    copies = {k: len(nodes) + k for k in unstored.values() if k < arity}
    copies = copies if in_place and len(stored) > 1 else {}
    for k, copy in copies.items():
        steps += [("load", (k,), None), ("save", (), copy)]
    for output, k in sorted(unstored.items(), key=lambda pair: pair[1] != running or bool(copies)):
        steps += [("load", (copies.get(k, k),), None)] * (k != running or bool(copies))
        steps.append(("store", (), output))
        running = k
    return steps


def _placed(
    steps: Sequence[_Step], fixed: Mapping[int, int], first: int
) -> tuple[list[tuple[str, tuple[int, ...]]], int]:
    """With places for nodes, and the number of temporaries. The `first` of those follows the
    `fixed` places."""
    last_use = {k: i for i, (_, read, _) in enumerate(steps) for k in read}
    places, temporaries, listed = dict(fixed), 0, []
    free: list[int] = []
    for i, (word, read, target) in enumerate(steps):
        if word == "save" and target not in last_use:
            continue
        named = tuple(places[k] for k in read)
        if word == "store" and target is not None:
            named = (target,)
        elif target is not None:
            if not free:
                free.append(first + temporaries)
                temporaries += 1
            places[target] = free.pop()
            named += (places[target],)
            free += [] if target in last_use else [places[target]]
        listed.append((word, named))
        free += {places[k] for k in read if last_use[k] == i and places[k] >= first}
    return listed, temporaries


def listing_of(
    formula: Formula,
    inputs: Sequence[int],
    outputs: Sequence[int],
    operands: int,
    in_place: bool,
    small: Iterable[int] = (),
) -> Listing:
    """`inputs` and `outputs` are places among the operands."""
    nodes, usual = formula.nodes, usual_nodes(formula.nodes)
    stored = dict(zip(outputs, formula.results, strict=True))
    used = sorted(needed(nodes, formula.results))
    constants = [k for k in used if nodes[k].word in (CONSTANT, NUMBER)]
    fixed = dict(enumerate(inputs)) | {k: operands + i for i, k in enumerate(constants)}
    first, uniform = operands + len(constants), {*constants, *small}
    listed, temporaries = _placed(
        _steps(usual, formula.arity, stored, in_place, uniform), fixed, first
    )
    if any(nodes[k].word == FALLBACK for k in used):
        careful, more = _placed(
            _steps(nodes, formula.arity, stored, in_place, uniform), fixed, first
        )
        listed, temporaries = [*listed, ("otherwise", ()), *careful], max(temporaries, more)
    cost = 15 * operands + cost_of(usual, formula.results)
    return Listing(listed, operands, [nodes[k].value for k in constants], temporaries, cost)


def part_of(
    formula: Formula, inputs: Sequence[int], results: Sequence[int], numbers: Mapping[int, int] = {}
) -> Formula:
    """What lies between some of a formula's nodes and others. Some may become numbers."""
    graph = Graph(len(inputs))
    places = {k: i for i, k in enumerate(inputs)}
    cut = places.keys() | numbers.keys()
    nodes = [Node(INPUT) if k in cut else node for k, node in enumerate(formula.nodes)]
    for k in sorted(needed(nodes, results) - places.keys()):
        if k in numbers:
            places[k] = graph.number(numbers[k])
        elif nodes[k].declared.is_alias:
            places[k] = places[nodes[k].operands[0]]
        else:
            places[k] = graph.copy(nodes[k], places)
    return graph.formula([places[k] for k in results])


def _sources(nodes: Sequence[Node], arity: int) -> list[frozenset[int]]:
    """The inputs that each node depends on."""
    sources = [frozenset([k]) for k in range(arity)]
    for node in nodes[arity:]:
        sources.append(frozenset().union(*(sources[k] for k in node.operands)))
    return sources


def _hoisted(formula: Formula, node: int, taken: Sequence[int], inputs: Sequence[int]) -> Hoisted:
    count = 1 + len(taken)
    listing = listing_of(part_of(formula, taken, [node]), range(1, count), [0], count, False)
    return Hoisted(tuple(inputs[k] for k in taken), listing)


def _split_off_preludes(formula: Formula, numbers: int) -> tuple[list[int], list[Listing], Formula]:
    """The inputs that the preludes read, the preludes, and what is left. The parameters to check
    have become its last results."""
    roots = [*formula.results, *(k for check in formula.checks for k in check.parameters)]
    ends = [node._replace(operands=()) if node.word == NARROWED else node for node in formula.nodes]
    narrowed = sorted(k for k in needed(ends, roots) if ends[k].word == NARROWED)
    scalars = sorted(k for k in needed(formula.nodes, narrowed) if k < formula.arity)
    read = {k: numbers + i for i, k in enumerate(scalars)}
    preludes = []
    for first in range(0, len(narrowed), _RESULTS_OF_A_PRELUDE):
        results = narrowed[first : first + _RESULTS_OF_A_PRELUDE]
        part = part_of(formula, (), results, read)
        preludes.append(listing_of(part, (), range(len(results)), len(results), False))
    made = {k: numbers + len(scalars) + i for i, k in enumerate(narrowed)}
    return scalars, preludes, part_of(formula, range(formula.arity), roots, made)


def prepared(whole: Formula, inputs: Sequence[int], numbers: int) -> tuple[Preparation, Formula]:
    """What is done first, and the formula that is left. The `inputs` have these places."""
    scalars, preludes, formula = _split_off_preludes(whole, numbers)
    nodes, sources = formula.nodes, _sources(formula.nodes, formula.arity)

    def parameter(k: int) -> Hoisted | float | int:
        if nodes[k].word in (CONSTANT, NUMBER):
            return nodes[k].value
        if k < formula.arity:
            return Hoisted((inputs[k],), None)
        return _hoisted(formula, k, sorted(sources[k]), inputs)

    count = len(whole.results)
    parameters = iter(formula.results[count:])
    checks = [(key, [parameter(next(parameters)) for _ in each]) for key, each in whole.checks]
    left = formula._replace(results=formula.results[:count])
    return Preparation([inputs[k] for k in scalars], preludes, checks), left


def programs_for(
    formula: Formula,
    inputs: Sequence[int],
    outputs: Sequence[int],
    small: Sequence[bool],
    in_place: bool,
    room: int,
) -> tuple[list[Hoisted], Listing]:
    """Work on the `small` inputs alone is hoisted, as far as there is `room` for more operands."""
    # Merging comes first, or hoisting would decide which products are rounded.
    formula = merged(formula)
    nodes, results = formula.nodes, formula.results
    sources = _sources(nodes, formula.arity)
    is_small = [
        all(small[k] for k in each) and not node.declared.is_condition
        for each, node in zip(sources, nodes, strict=True)
    ]
    used = {k for i in needed(nodes, results) if not is_small[i] for k in nodes[i].operands}
    hoisted = [k for k in sorted(used.union(results)) if is_small[k] and nodes[k].operands][:room]
    before = [_hoisted(formula, k, sorted(sources[k]), inputs) for k in hoisted]

    places = len(inputs) + len(outputs)
    rest = part_of(formula, [*range(formula.arity), *hoisted], results)
    every = [*inputs, *range(places, places + len(hoisted))]
    return before, listing_of(
        rest,
        every,
        outputs,
        places + len(hoisted),
        in_place,
        (k for k, is_so in enumerate([*small, *[True] * len(hoisted)]) if is_so),
    )
