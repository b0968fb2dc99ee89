"""A formula with reductions as jobs for the row engine.

A reduction over everything ends a job: the rows' results go to a temporary array, which a small job
of its own reduces. So a formula runs in phases, each of which is a job over the rows and a job for
the totals.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .factors import with_row_factors
from .geometry import Extent, Level
from .graph import INPUT, Formula, Node, needed
from .passes import Job, Target, job_for
from .reductions import SUMS, TAKES, levels_of

Placed = Sequence[tuple[int, Extent | None]]  # arrays, by their places among the call's operands


class _Temporaries:
    def __init__(self, first_place: int) -> None:
        self._first_place, self.levels = first_place, list[Level]()

    def target(self, node: int, level: Level) -> Target:
        self.levels.append(level)
        return Target(node, self._first_place + len(self.levels) - 1, "row output")


def _arrays(targets: Sequence[Target]) -> dict[int, int]:
    return {each.node: each.array for each in targets}


def _sum_across_rows(source: int, target: int) -> Job:
    formula = Formula(1, (Node(INPUT), Node(SUMS[Level.ENTRY], (0,))), (1,))
    targets = [Target(1, target, "row output")]
    return job_for(formula, [Level.ENTRY, Level.ROW], {0: source}, targets, target)


def _job_for_totals(
    nodes: Sequence[Node],
    totals: Collection[int],
    terms: Mapping[int, int],
    given: Mapping[int, int],
    targets: Sequence[Target],
) -> Job:
    """Its entries are the rows' `terms`. They get new nodes, in front of the others, since a
    constant may be a term and yet a single number elsewhere."""
    entries, shift = {k: i for i, k in enumerate(terms)}, len(terms)
    moved = [
        node._replace(
            operands=tuple(entries[i] if k in totals else i + shift for i in node.operands)
        )
        for k, node in enumerate(nodes)
    ]
    formula = Formula(0, (*[Node(INPUT)] * shift, *moved), ())
    levels = [Level.ENTRY] * shift + [Level.ROW] * len(nodes)
    arrays = dict(enumerate(terms.values())) | {k + shift: array for k, array in given.items()}
    targets = [each._replace(node=each.node + shift) for each in targets]
    return job_for(formula, levels, arrays, targets, targets[0].array)


def _targets(
    results: Sequence[int], outputs: Placed, temporaries: _Temporaries
) -> tuple[list[Target], list[Target], list[Job]]:
    """What the last job over the rows writes, what the last for totals does, and the jobs that add
    up the gradients of broadcast inputs afterwards."""
    of_rows, of_totals, afterwards = list[Target](), list[Target](), list[Job]()
    for node, (place, extent) in zip(results, outputs, strict=True):
        if extent and extent.level is Level.ENTRY:
            of_rows.append(Target(node, place, "output" if extent.is_full else "sum"))
        elif extent and extent.is_full:
            own = of_rows if extent.level is Level.ROW else of_totals
            own.append(Target(node, place, "row output"))
        elif extent:
            of_rows.append(temporaries.target(node, Level.ROW))
            afterwards.append(_sum_across_rows(of_rows[-1].array, place))
    return of_rows, of_totals, afterwards


def _phases(
    nodes: Sequence[Node], of_rows: Sequence[Target], of_totals: Sequence[Target]
) -> list[list[int]]:
    """The reductions over everything that end each phase."""
    is_total, before = [TAKES.get(node.word) is Level.ROW for node in nodes], list[int]()
    for k, node in enumerate(nodes):
        before.append(is_total[k] + max((before[each] for each in node.operands), default=0))
    wanted = needed(nodes, (each.node for each in (*of_rows, *of_totals)))
    totals = [k for k in sorted(wanted) if is_total[k]]
    count = max([1, *(before[each.node] + 1 for each in of_rows), *(before[k] for k in totals)])
    return [[k for k in totals if before[k] == phase + 1] for phase in range(count)]


def _reductions_beneath(
    nodes: Sequence[Node], given: Collection[int], results: Collection[int]
) -> list[int]:
    cut = [Node(INPUT) if k in given else node for k, node in enumerate(nodes)]
    return [k for k in sorted(needed(cut, results)) if cut[k].word in TAKES]


def jobs_for(
    formula: Formula, taken: Placed, outputs: Placed, first_temporary: int, in_place: bool
) -> tuple[list[Job], list[Level]]:
    """The jobs in order, and the level of each temporary. An output without an extent stays 0.
    Only the last job over the rows writes the user's arrays."""
    extents = [extent or Extent(Level.TOTAL, True) for _, extent in taken]
    formula = with_row_factors(formula, [each.level for each in extents])
    nodes, levels = formula.nodes, levels_of(formula.nodes, [each.level for each in extents])
    fullest_first = sorted(range(formula.arity), key=lambda k: not extents[k].is_full)
    given, temporaries = {k: taken[k][0] for k in fullest_first}, _Temporaries(first_temporary)
    of_rows, of_totals, afterwards = _targets(formula.results, outputs, temporaries)

    jobs, phases = [], _phases(nodes, of_rows, of_totals)
    for totals in phases:
        is_last, terms = totals is phases[-1], dict.fromkeys(nodes[k].operands[0] for k in totals)
        of_terms = [temporaries.target(k, Level.ROW) for k in terms]
        # A later job must see the same bits, to find a maximum again.
        shared = [] if is_last else _reductions_beneath(nodes, given, terms)
        for_later = [temporaries.target(k, Level.ROW) for k in shared]
        if targets := of_terms + (of_rows if is_last else for_later):
            jobs.append(job_for(formula, levels, given, targets, in_place=in_place))
        given |= _arrays(for_later)

        targets = of_totals if is_last else [temporaries.target(k, Level.TOTAL) for k in totals]
        if targets:
            jobs.append(_job_for_totals(nodes, totals, _arrays(of_terms), given, targets))
        given |= _arrays(targets)
    return jobs + afterwards, temporaries.levels
