"""A formula with reductions as jobs for the row engine, each of which is a few passes.

A pass over the entries runs a program, and folds some of its results along the rows. A pass over
the rows works out what the next one needs of each row. Costly values are kept from pass to pass, in
lines that stay in the cache, and cheap ones are computed again.

A reduction over everything ends a job: the rows' results go to a temporary array, which a small job
of its own reduces.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._functions.words import MOST_OPERANDS
from .factors import with_row_factors
from .geometry import Extent, Level
from .graph import CONSTANT, INPUT, Formula, Node, needed, usual_nodes
from .merging import merged
from .plan import Listing, listing_of, part_of
from .reductions import MAXIMA, SUMS, TAKES, depths_of, levels_of

_MOST_FOLDS, _MOST_MAXIMA = 4, 2  # of a pass, as in csrc/rows/batch.h
_COST_OF_A_LOAD, _COST_OF_KEEPING = 15, 45

# Where a program's operand is: among the job's, in a line, or among the numbers of the rows, of
# which the first belong to the job's operands. csrc/fastact.h has these kinds.
Source = tuple[str, int]


class Fold(NamedTuple):
    terms: Source
    target: int  # one of the numbers; or in the pass that writes, an operand that is a sum
    is_maximum: bool = False
    is_only_use: bool = False  # of a line that the pass writes


class Pass(NamedTuple):
    listing: Listing | None
    sources: list[Source]
    over_rows: bool = False
    folds: Sequence[Fold] = ()
    writes: bool = False
    keeps: bool = False


class Job(NamedTuple):
    """An array is a place among the call's operands, or among the temporaries that follow those.
    The `reduced_to` array lacks the axes to reduce, in a job over the results of the rows."""

    operands: list[tuple[int | None, str]]  # an array and its role; None is a 0
    passes: list[Pass]
    lines: int
    numbers: int
    cost: int
    reduced_to: int | None


class Target(NamedTuple):
    node: int
    array: int
    role: str


def _finds_a_maximum_again(nodes: Sequence[Node]) -> bool:
    terms = {node.operands[0] for node in nodes if node.word in MAXIMA.values()}
    others = [k for k, node in enumerate(nodes) if node.word == "equal" and terms & {*node.operands}]
    return any(nodes[i].word != CONSTANT for k in others for i in {*nodes[k].operands} - terms)


class _Scheduler:
    """One job. `given` has the array for each node that it starts from."""

    def __init__(
        self,
        formula: Formula,
        levels: Sequence[Level],
        given: Mapping[int, int],
        targets: Sequence[Target],
        in_place: bool,
    ) -> None:
        self._levels, self._targets, self._in_place = levels, targets, in_place
        self._nodes = [Node(INPUT) if k in given else n for k, n in enumerate(formula.nodes)]
        self._usual = usual_nodes(self._nodes)
        self._needed = sorted(needed(self._nodes, (target.node for target in targets)))
        self.operands: list[tuple[int | None, str]] = []
        self._sources: dict[int, Source] = {}
        of_entries = [k for k in given if k in self._needed and levels[k] is Level.ENTRY]
        if not of_entries:
            self.operands.append((None, "input"))
        for k in [*of_entries, *(k for k in self._needed if k in given and k not in of_entries)]:
            self._sources[k] = self._kind(k, "operand"), len(self.operands)
            self.operands.append((given[k], "input" if k in of_entries else "row input"))
        self._places = {each: len(self.operands) + i for i, each in enumerate(targets)}
        self.operands += [(each.array, each.role) for each in targets]
        self.numbers, self.lines = len(self.operands), 0
        self.passes: list[Pass] = []
        self._compares = _finds_a_maximum_again(formula.nodes)

    def _kind(self, k: int, for_entries: str) -> str:
        return {Level.TOTAL: "same", Level.ROW: "row"}.get(self._levels[k], for_entries)

    def _groups(self) -> list[list[int]]:
        """The reductions of each pass: as soon as their terms are known, and as many as fit."""
        depths, groups = depths_of(self._nodes), dict[int, list[list[int]]]()
        for k in (k for k in self._needed if self._nodes[k].word in TAKES):
            same_depth = groups.setdefault(depths[k], [[]])
            words = [self._nodes[each].word for each in (*same_depth[-1], k)]
            if len(words) > _MOST_FOLDS or sum(w in MAXIMA.values() for w in words) > _MOST_MAXIMA:
                same_depth.append([])
            same_depth[-1].append(k)
        every = (group for depth in sorted(groups) for group in groups[depth])
        return [sorted(each, key=lambda k: self._nodes[k].word in SUMS.values()) for each in every]

    def _is_computed_for_entries(self, k: int) -> bool:
        return self._levels[k] is Level.ENTRY and bool(self._nodes[k].operands)

    def _choose_kept(self, results: Sequence[Sequence[int]]) -> dict[int, tuple[int, int]]:
        """The pass that makes each kept value, and the last that reads it. The terms of a maximum
        are always kept, since its gradient looks for the same bits."""
        costs, made_by, kept = dict[int, int](), dict[int, int](), dict[int, tuple[int, int]]()
        for k in filter(self._is_computed_for_entries, self._needed):
            own = self._usual[k].declared.cost + sum(costs.get(i, 0) for i in self._usual[k].operands)
            costs[k] = min(own, 2 * _COST_OF_KEEPING)
        compared = {n.operands[0] for n in self._nodes if n.word in MAXIMA.values()}
        stored = set[int]()

        def walk(nodes: Sequence[Node], current: int) -> set[int]:
            """Gives what the pass computes itself."""
            waiting, computed = [*results[current]], set[int]()
            while waiting:
                if (k := waiting.pop()) in computed or k not in costs:
                    continue
                pays = costs[k] > (_COST_OF_A_LOAD if k in stored else _COST_OF_KEEPING)
                if k in made_by and (pays or k in kept or (k in compared and k in stored)):
                    kept[k] = made_by[k], current
                else:
                    computed.add(k)
                    waiting += nodes[k].operands
            return computed

        for current, own_results in enumerate(results):
            walk(self._nodes, current)  # for what the careful part would read
            made_by |= dict.fromkeys(walk(self._usual, current), current)
            stored.update(own_results)
        return kept

    def _frontier(self, results: Iterable[int], is_inside: Iterable[int], nodes: Sequence[Node] = ()) -> list[int]:
        """The nodes that a program takes, if it computes those that are inside."""
        inside = set(is_inside)
        cut = [n if k in inside else n._replace(operands=()) for k, n in enumerate(nodes or self._nodes)]
        reached = sorted(needed(cut, results) - inside, key=lambda k: (-self._levels[k], k))
        return [k for k in reached if k in self._sources or self._nodes[k].operands]

    def _program(self, taken: Sequence[int], made: Sequence[tuple[int, Source]]) -> Pass:
        if not made:
            return Pass(None, [])
        if (count := len(taken) + len(made)) > MOST_OPERANDS:
            raise ValueError(f"a pass of the formula has more than {MOST_OPERANDS} values; split it in two")
        whole = Formula(0, tuple(self._nodes), ())
        part = merged(part_of(whole, taken, [k for k, _ in made]), self._compares)
        in_place = self._in_place and any(kind == "operand" for _, (kind, _) in made)
        own = Level.ROW if made[0][1][0] == "row" else Level.ENTRY
        uniform = {i for i, k in enumerate(taken) if self._levels[k] < own}
        listing = listing_of(part, range(len(taken)), range(len(taken), count), count, in_place, uniform)
        return Pass(listing, [*(self._sources[k] for k in taken), *(source for _, source in made)])

    def _new_number(self, k: int) -> int:
        self._sources[k], self.numbers = (self._kind(k, "row"), self.numbers), self.numbers + 1
        return self.numbers - 1

    def _over_rows(self, values: Iterable[int], outputs: Iterable[Target] = ()) -> None:
        missing = [k for k in values if k not in self._sources]
        made = [(each.node, ("row", self._places[each])) for each in outputs]
        made += [(k, ("row", self.numbers + i)) for i, k in enumerate(missing)]
        inside = (k for k in self._needed if k not in self._sources)
        program = self._program(self._frontier((k for k, _ in made), inside), made)
        for k in missing:
            self._new_number(k)
        self.passes += [program._replace(over_rows=True)] if made else []

    def schedule(self) -> None:
        groups = self._groups()
        of_rows = [each for each in self._targets if each.role == "row output"]
        of_entries = [each for each in self._targets if each.role != "row output"]
        results = [[self._nodes[k].operands[0] for k in group] for group in groups]
        results.append([each.node for each in of_entries])
        kept, lines = self._choose_kept(results), dict[int, Source]()

        for current, (group, own_results) in enumerate(zip([*groups, []], results, strict=True)):
            self._sources |= lines
            inside = [k for k in filter(self._is_computed_for_entries, self._needed) if k not in lines]
            new = [k for k, (maker, _) in kept.items() if maker == current]
            terms = own_results if group else [each.node for each in of_entries if each.role == "sum"]
            new += [k for k in terms if self._sources.get(k, ("",))[0] not in ("operand", "line")]
            free = (("line", i) for i in range(len(lines) + len(new)) if ("line", i) not in lines.values())
            written = dict(zip(dict.fromkeys(new), free, strict=False))
            outputs = [each for each in of_entries if each.role == "output" and not group]
            made = [*written.items(), *((each.node, ("operand", self._places[each])) for each in outputs)]

            usual = self._frontier((k for k, _ in made), inside, self._usual)
            # What only the careful part needs of the rows, it works out for itself.
            rarely = {k for k in self._needed if k not in self._sources and k not in usual}
            taken = self._frontier((k for k, _ in made), [*inside, *rarely])
            self._over_rows(taken, () if group else of_rows)
            program, where = self._program(taken, made), self._sources | written
            folds = [
                Fold(where[term], self._new_number(k), self._nodes[k].word in MAXIMA.values(), term in written and term not in kept and own_results.count(term) == 1)
                for k, term in zip(group, own_results, strict=False)
            ]
            folds += [Fold(where[each.node], self._places[each]) for each in of_entries if each.role == "sum" and not group]
            keeps = any(k in kept for k in written)
            self.passes += [program._replace(folds=folds, writes=not group, keeps=keeps)] if own_results else []

            self.lines = max([self.lines, *(i + 1 for _, i in written.values())])
            for k in lines:
                del self._sources[k]
            lines = {k: line for k, line in (lines | written).items() if k in kept and kept[k][1] > current}


def _job(
    formula: Formula,
    levels: Sequence[Level],
    given: Mapping[int, int],
    targets: Sequence[Target],
    reduced_to: int | None = None,
    in_place: bool = False,
) -> Job:
    scheduler = _Scheduler(formula, levels, given, targets, in_place)
    scheduler.schedule()
    passes = scheduler.passes
    if len(scheduler.operands) > MOST_OPERANDS:
        raise ValueError(f"the formula has more than {MOST_OPERANDS} arrays; split it in two")
    of_entries = [each for each in passes if not each.over_rows]
    cost = sum(20 * len(each.folds) + (each.listing.cost if each.listing else 0) for each in of_entries)
    return Job(scheduler.operands, passes, scheduler.lines, scheduler.numbers, cost, reduced_to)


def _sum_across_rows(source: int, target: int) -> Job:
    formula = Formula(1, (Node(INPUT), Node(SUMS[Level.ENTRY], (0,))), (1,))
    return _job(formula, [Level.ENTRY, Level.ROW], {0: source}, [Target(1, target, "row output")], target)


def jobs_for(
    formula: Formula,
    taken: Sequence[tuple[int, Extent | None]],
    outputs: Sequence[tuple[int, Extent | None]],
    first_temporary: int,
    in_place: bool,
) -> tuple[list[Job], list[Level]]:
    """The jobs in order, and the level of each temporary. Inputs and outputs have their places; an
    output without an extent stays 0. Only the last job over the rows writes the user's arrays."""
    inputs = [(place, extent or Extent(Level.TOTAL, True)) for place, extent in taken]
    formula = with_row_factors(formula, [extent.level for _, extent in inputs])
    nodes, levels = formula.nodes, levels_of(formula.nodes, [extent.level for _, extent in inputs])
    fullest_first = sorted(range(formula.arity), key=lambda k: not inputs[k][1].is_full)
    given, temporaries = {k: inputs[k][0] for k in fullest_first}, list[Level]()

    def temporary(level: Level) -> int:
        temporaries.append(level)
        return first_temporary + len(temporaries) - 1

    of_rows, of_totals, afterwards = list[Target](), list[Target](), list[Job]()
    for node, (place, extent) in zip(formula.results, outputs, strict=True):
        if extent and extent.level is Level.ENTRY:
            of_rows.append(Target(node, place, "output" if extent.is_full else "sum"))
        elif extent and extent.is_full:
            (of_rows if extent.level is Level.ROW else of_totals).append(Target(node, place, "row output"))
        elif extent:
            of_rows.append(Target(node, temporary(Level.ROW), "row output"))
            afterwards.append(_sum_across_rows(of_rows[-1].array, place))

    phases: list[int] = []  # how many reductions over everything come before a node
    is_total = [TAKES.get(node.word) is Level.ROW for node in nodes]
    for k, node in enumerate(nodes):
        phases.append(is_total[k] + max((phases[each] for each in node.operands), default=0))
    totals = [k for k in sorted(needed(nodes, (t.node for t in of_rows + of_totals))) if is_total[k]]
    last = max([0, *(phases[each.node] for each in of_rows), *(phases[k] - 1 for k in totals)])

    jobs = []
    for phase in range(last + 1):
        own = [k for k in totals if phases[k] == phase + 1]
        terms = {k: temporary(Level.ROW) for k in dict.fromkeys(nodes[each].operands[0] for each in own)}
        targets = [Target(k, array, "row output") for k, array in terms.items()]
        # A later job must see the same bits, to find a maximum again.
        beneath = needed([Node(INPUT) if k in given else n for k, n in enumerate(nodes)], terms)
        shared = [k for k in sorted(beneath - given.keys()) if phase < last and nodes[k].word in TAKES]
        later = [Target(k, temporary(Level.ROW), "row output") for k in shared]
        targets += of_rows if phase == last else later
        jobs += [_job(formula, levels, given, targets, in_place=in_place)] if targets else []
        given |= {each.node: each.array for each in later}

        targets = of_totals if phase == last else [Target(k, temporary(Level.TOTAL), "row output") for k in own]
        if targets:
            # A constant may be a term, and yet a single number elsewhere.
            each_row = {k: len(nodes) + i for i, k in enumerate(terms)}
            lifted = [
                node._replace(operands=(len(nodes) + [*terms].index(node.operands[0]),)) if k in own else node
                for k, node in enumerate(nodes)
            ]
            jobs.append(_totals_job(lifted, given, {each_row[k]: array for k, array in terms.items()}, targets))
        given |= {each.node: each.array for each in targets}
    return jobs + afterwards, temporaries


def _totals_job(
    nodes: Sequence[Node], given: Mapping[int, int], terms: Mapping[int, int], targets: Sequence[Target]
) -> Job:
    """Its entries are the `terms`, which have nodes after the others, and must come before them."""
    count, size = len(terms), len(nodes) + len(terms)
    moved = [n._replace(operands=tuple((k + count) % size for k in n.operands)) for n in nodes]
    formula = Formula(0, (*[Node(INPUT)] * count, *moved), ())
    levels = [Level.ENTRY] * count + [Level.ROW] * len(nodes)
    arrays = {(k + count) % size: array for k, array in {**terms, **given}.items()}
    targets = [each._replace(node=each.node + count) for each in targets]
    return _job(formula, levels, arrays, targets, targets[0].array)
