"""One job for the row engine, as a few passes.

A pass over the entries runs a program, and folds some of its results along the rows. A pass over
the rows works out what the next one needs of each row. Costly values are kept from pass to pass, in
lines that stay in the cache, and cheap ones are computed again.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from .._functions.words import MOST_OPERANDS
from .geometry import Level
from .graph import CONSTANT, INPUT, Formula, Node, needed, usual_nodes
from .merging import merged
from .plan import Listing, listing_of, part_of
from .reductions import MAXIMA, TAKES, depths_of

_MOST_FOLDS, _MOST_MAXIMA = 4, 2  # of a pass, as in csrc/rows/batch.h
_COST_OF_A_LOAD, _COST_OF_A_FOLD, _COST_OF_KEEPING = 15, 20, 45

# Where a program's operand is: among the job's, in a line, or among the numbers of the rows, of
# which the first belong to the job's operands. csrc/fastact.h has these kinds.
Source = tuple[str, int]


class Fold(NamedTuple):
    terms: Source
    target: int  # one of the numbers; or in the pass that writes, perhaps an operand that is a sum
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
    others = [
        k for k, node in enumerate(nodes) if node.word == "equal" and terms & {*node.operands}
    ]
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

    def _is_maximum(self, k: int) -> bool:
        return self._nodes[k].word in MAXIMA.values()

    def _groups(self) -> list[list[int]]:
        """The reductions of each pass: as soon as their terms are known, and as many as fit."""
        depths, groups = depths_of(self._nodes), dict[int, list[list[int]]]()
        for k in (k for k in self._needed if self._nodes[k].word in TAKES):
            same_depth = groups.setdefault(depths[k], [[]])
            grown = [*same_depth[-1], k]
            if len(grown) > _MOST_FOLDS or sum(map(self._is_maximum, grown)) > _MOST_MAXIMA:
                same_depth.append([])
            same_depth[-1].append(k)
        every = (group for depth in sorted(groups) for group in groups[depth])
        return [sorted(each, key=self._is_maximum, reverse=True) for each in every]

    def _is_computed_for_entries(self, k: int) -> bool:
        return self._levels[k] is Level.ENTRY and bool(self._nodes[k].operands)

    def _choose_kept(self, results: Sequence[Sequence[int]]) -> dict[int, tuple[int, int]]:
        """The pass that makes each kept value, and the last that reads it. The terms of a maximum
        are always kept, since its gradient looks for the same bits."""
        costs, made_by, kept = dict[int, int](), dict[int, int](), dict[int, tuple[int, int]]()
        for k in filter(self._is_computed_for_entries, self._needed):
            own = self._usual[k].declared.cost + sum(
                costs.get(i, 0) for i in self._usual[k].operands
            )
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

    def _frontier(
        self, results: Iterable[int], is_inside: Iterable[int], nodes: Sequence[Node] = ()
    ) -> list[int]:
        """The nodes that a program takes, if it computes those that are inside."""
        inside = set(is_inside)
        cut = [
            n if k in inside else n._replace(operands=())
            for k, n in enumerate(nodes or self._nodes)
        ]
        reached = sorted(needed(cut, results) - inside, key=lambda k: (-self._levels[k], k))
        return [k for k in reached if k in self._sources or self._nodes[k].operands]

    def _program(self, taken: Sequence[int], made: Sequence[tuple[int, Source]]) -> Pass:
        if not made:
            return Pass(None, [])
        if (size := len(taken) + len(made)) > MOST_OPERANDS:
            raise ValueError(
                f"a pass of the formula has more than {MOST_OPERANDS} values; split it in two"
            )
        whole = Formula(0, tuple(self._nodes), ())
        part = merged(part_of(whole, taken, [k for k, _ in made]), self._compares)
        in_place = self._in_place and any(kind == "operand" for _, (kind, _) in made)
        own = Level.ROW if made[0][1][0] == "row" else Level.ENTRY
        uniform = {i for i, k in enumerate(taken) if self._levels[k] < own}
        listing = listing_of(
            part, range(len(taken)), range(len(taken), size), size, in_place, uniform
        )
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

    def _write_lines(self, values: Iterable[int], taken: Mapping[int, Source]) -> dict[int, Source]:
        """A free line for each value."""
        free = (("line", i) for i in count() if ("line", i) not in taken.values())
        written = dict(zip(dict.fromkeys(values), free, strict=False))
        self.lines = max([self.lines, *(i + 1 for _, i in written.values())])
        return written

    def _over_entries(
        self,
        to_keep: Sequence[int],
        terms: Sequence[int],
        lines: Mapping[int, Source],
        targets: Sequence[Target] = (),
    ) -> tuple[Pass, dict[int, Source]]:
        """A program that reads the `lines`, after a pass over the rows for what it needs of those.
        Gives the lines that it writes, too."""
        stored = ("operand", "line")
        missing = [k for k in terms if self._sources.get(k, ("",))[0] not in stored]
        written = self._write_lines([*to_keep, *missing], lines)
        outputs = [(t.node, ("operand", self._places[t])) for t in targets if t.role == "output"]
        made = [*written.items(), *outputs]

        inside = [k for k in self._needed if self._is_computed_for_entries(k) and k not in lines]
        usual = self._frontier((k for k, _ in made), inside, self._usual)
        # What only the careful part needs of the rows, it works out for itself. So does the usual
        # part, if it would otherwise take too many values.
        for beforehand in usual, []:
            own = {k for k in self._needed if k not in self._sources and k not in beforehand}
            taken = self._frontier((k for k, _ in made), [*inside, *own])
            if len(taken) + len(made) <= MOST_OPERANDS:
                break
        self._over_rows(taken, [each for each in targets if each.role == "row output"])
        return self._program(taken, made)._replace(keeps=bool(to_keep)), written

    def _can_write_while_folding(self, group: Sequence[int]) -> bool:
        """As for a likelihood, whose gradient does not depend on its sum."""
        of_entries = [each for each in self._targets if each.role != "row output"]
        may_be_overwritten = self._in_place and any(
            self._nodes[k].operands[0] in self._sources for k in group
        )
        return (
            {each.role for each in of_entries} == {"output"}
            and needed(self._nodes, (each.node for each in of_entries)).isdisjoint(group)
            and not may_be_overwritten
        )

    def schedule(self) -> None:
        groups, left = self._groups(), self._targets
        every_terms = [[self._nodes[k].operands[0] for k in group] for group in groups]
        of_entries = [each.node for each in left if each.role != "row output"]
        results, writer = [*every_terms, of_entries], len(groups)
        if groups and self._can_write_while_folding(groups[-1]):
            results[-2:], writer = [results[-2] + of_entries], writer - 1
        kept, lines = self._choose_kept(results), dict[int, Source]()

        for current, (group, terms) in enumerate(zip(groups, every_terms, strict=True)):
            to_keep = [k for k, (maker, _) in kept.items() if maker == current]
            outputs = [each for each in left if each.role == "output" and current == writer]
            program, written = self._over_entries(to_keep, terms, lines, outputs)
            where, left = self._sources | written, [each for each in left if each not in outputs]
            only_folded = {k for k in written if k not in kept and terms.count(k) == 1}
            folds = [
                Fold(where[term], self._new_number(k), self._is_maximum(k), term in only_folded)
                for k, term in zip(group, terms, strict=True)
            ]
            self.passes.append(program._replace(folds=folds, writes=bool(outputs)))

            for k in lines:
                del self._sources[k]
            still_needed = {k for k, (_, last_reader) in kept.items() if last_reader > current}
            lines = {k: line for k, line in (lines | written).items() if k in still_needed}
            self._sources |= lines

        sums = [each for each in left if each.role == "sum"]
        program, written = self._over_entries([], [t.node for t in sums], lines, left)
        folds = [Fold((self._sources | written)[each.node], self._places[each]) for each in sums]
        if of_entries and writer == len(groups):
            self.passes.append(program._replace(folds=folds, writes=True))


def job_for(
    formula: Formula,
    levels: Sequence[Level],
    given: Mapping[int, int],
    targets: Sequence[Target],
    reduced_to: int | None = None,
    in_place: bool = False,
) -> Job:
    scheduler = _Scheduler(formula, levels, given, targets, in_place)
    scheduler.schedule()
    if len(scheduler.operands) > MOST_OPERANDS:
        raise ValueError(f"the formula has more than {MOST_OPERANDS} arrays; split it in two")
    passes = scheduler.passes
    cost = sum(
        _COST_OF_A_FOLD * len(each.folds) + (each.listing.cost if each.listing else 0)
        for each in passes
        if not each.over_rows
    )
    return Job(scheduler.operands, passes, scheduler.lines, scheduler.numbers, cost, reduced_to)
