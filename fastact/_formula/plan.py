"""A formula as programs for the interpreter, which holds one running value in registers.

A step takes that value and others from memory, and leaves its result as the running value. So the
nodes are ordered to follow on from each other, and a value is saved only if a later step needs it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from math import isnan
from typing import NamedTuple

from .._functions.words import NARROWED
from .graph import CONSTANT, INPUT, NUMBER, Formula, Graph, Node, needed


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


class Plan(NamedTuple):
    """The call's numbers are those that it was given, then its `scalars`, and then the results of
    each of the `preludes`, which run in float64 on the numbers alone."""

    scalars: list[int]  # places
    preludes: list[Listing]
    checks: list[tuple[str, list[Hoisted | float | int]]]  # an activation, and its parameters
    hoisted: list[Hoisted]  # each gives one more operand
    main: Listing


_RESULTS_OF_A_PRELUDE = 6


def _merged(formula: Formula) -> list[Node]:
    """The same nodes, with neighbours that one step can do merged into the later."""
    nodes = list(formula.nodes)
    uses = Counter(k for node in nodes for k in node.operands) + Counter(formula.results)

    def factors(k: int) -> tuple[int, ...] | None:
        return nodes[k].operands if nodes[k].word == "multiply" and uses[k] == 1 else None

    for k, (word, operands, _, exact) in enumerate(formula.nodes):
        if word in ("add", "subtract"):
            (a, b), fused = operands, "" if exact else "fused_"
            if product := factors(b):
                merged = "multiply_add" if word == "add" else "subtract_product"
                nodes[k] = Node(fused + merged, (*product, a))
            elif product := factors(a):
                nodes[k] = Node(f"{fused}multiply_{word}", (*product, b))
        elif word == "where" and nodes[operands[0]].word in ("less", "less_equal"):
            test = nodes[operands[0]]
            nodes[k] = Node(f"where_{test.word}", (*test.operands, *operands[1:]))
        elif word in ("maximum", "minimum"):
            bound = nodes[operands[1]]
            if bound.word == CONSTANT and not isnan(bound.value):
                nodes[k] = Node("at_least" if word == "maximum" else "at_most", operands)
    return nodes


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


def _running_operand(node: Node, running: int | None) -> tuple[int, tuple[int, ...]]:
    """Which operand a step takes as its running value, and the operands in the step's order."""
    word, operands = node.declared, node.operands
    if word.commutes and operands[1] == running:
        operands = (operands[1], operands[0], *operands[2:])
    return next((k for k in word.running if operands[k] == running), 0), operands


def _listing(
    formula: Formula, inputs: Sequence[int], outputs: Sequence[int], operands: int, in_place: bool
) -> Listing:
    """`inputs` and `outputs` are places among the operands. In place, all reading comes first."""
    nodes = formula.nodes
    order = _in_order(nodes, formula.results)
    last_read = max(
        (i for i, k in enumerate(order) if min(nodes[k].operands) < formula.arity), default=0
    )
    reads_at_end = any(k < formula.arity for k in formula.results)

    # Each step, with nodes where it will have places: its word, the nodes it reads, and its target.
    steps: list[tuple[str, tuple[int, ...], int | None]] = []
    unstored = dict(zip(outputs, formula.results, strict=True))
    running = None
    for i, k in enumerate(order):
        position, taken = _running_operand(nodes[k], running)
        if taken[position] != running:
            steps.append(("load", (taken[position],), None))
        from_memory = taken[:position] + taken[position + 1 :]
        steps.append((f"{nodes[k].word}_{position}", from_memory, None))
        steps.append(("save", (), running := k))
        if not in_place or (i >= last_read and not reads_at_end):
            for output in [output for output, result in unstored.items() if result == k]:
                steps.append(("store", (), output))
                del unstored[output]
    copied = {
        k: len(nodes) + k for k in unstored.values() if k < formula.arity and len(outputs) > 1
    }
    for k, copy in copied.items():
        steps += [("load", (k,), None), ("save", (), copy)]
    for output, k in unstored.items():
        steps += [("load", (copied.get(k, k),), None), ("store", (), output)]

    last_use = {k: i for i, (_, read, _) in enumerate(steps) for k in read}
    constants = [k for k in last_use if k < len(nodes) and nodes[k].word in (CONSTANT, NUMBER)]
    places = dict(enumerate(inputs)) | {k: operands + i for i, k in enumerate(constants)}
    first_temporary, temporaries = operands + len(constants), 0
    free: list[int] = []
    listed: list[tuple[str, tuple[int, ...]]] = []
    for i, (word, read, target) in enumerate(steps):
        if word == "save" and target in last_use:
            if not free:
                free.append(first_temporary + temporaries)
                temporaries += 1
            places[target] = free.pop()
            listed.append((word, (places[target],)))
        elif word != "save":
            named = tuple(places[k] for k in read) if target is None else (target,)
            listed.append((word, named))
            free += {places[k] for k in read if last_use[k] == i and places[k] >= first_temporary}
    cost = 20 * operands + sum(nodes[k].declared.cost for k in order)
    return Listing(listed, operands, [nodes[k].value for k in constants], temporaries, cost)


def _part(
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
        elif nodes[k].word == NARROWED:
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
    listing = _listing(_part(formula, taken, [node]), range(1, count), [0], count, False)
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
        part = _part(formula, (), results, read)
        preludes.append(_listing(part, (), range(len(results)), len(results), False))
    made = {k: numbers + len(scalars) + i for i, k in enumerate(narrowed)}
    return scalars, preludes, _part(formula, range(formula.arity), roots, made)


def plan(
    whole: Formula,
    inputs: Sequence[int],
    outputs: Sequence[int],
    numbers: int,
    small: Sequence[bool],
    in_place: bool,
    room: int,
) -> Plan:
    """Work on the `small` inputs alone is hoisted, as far as there is `room` for more operands."""
    scalars, preludes, formula = _split_off_preludes(whole, numbers)
    # Merging comes first, or hoisting would decide which products are rounded.
    formula = formula._replace(nodes=tuple(_merged(formula)))
    nodes, sources = formula.nodes, _sources(formula.nodes, formula.arity)

    def parameter(k: int) -> Hoisted | float | int:
        if nodes[k].word in (CONSTANT, NUMBER):
            return nodes[k].value
        if k < formula.arity:
            return Hoisted((inputs[k],), None)
        return _hoisted(formula, k, sorted(sources[k]), inputs)

    results, parameters = formula.results[: len(outputs)], iter(formula.results[len(outputs) :])
    checks = [(name, [parameter(next(parameters)) for _ in each]) for name, each in whole.checks]

    is_small = [
        all(small[k] for k in each) and not node.declared.is_condition
        for each, node in zip(sources, nodes, strict=True)
    ]
    used = {k for i in needed(nodes, results) if not is_small[i] for k in nodes[i].operands}
    hoisted = [k for k in sorted(used.union(results)) if is_small[k] and nodes[k].operands][:room]
    before = [_hoisted(formula, k, sorted(sources[k]), inputs) for k in hoisted]

    places = len(inputs) + len(outputs)
    rest = _part(formula, [*range(formula.arity), *hoisted], results)
    every = [*inputs, *range(places, places + len(hoisted))]
    main = _listing(rest, every, outputs, places + len(hoisted), in_place)
    return Plan([inputs[k] for k in scalars], preludes, checks, before, main)
