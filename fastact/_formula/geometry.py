"""How the operands and results of a formula with reductions lie along the axes of one job.

NumPy's rules are followed through the steps, with a name for each axis in place of its length. Two
axes that broadcasting lines up are the same one. So `x / x.sum(axis=1)` of a square array, which
would give one axis two places in x, is found out.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, IntEnum
from math import prod
from typing import NamedTuple

from numpy.exceptions import AxisError

from .steps import Step, needed_steps, outside_nodes, taken_by

Shape = tuple[int, ...]
Places = tuple[int | None, ...]  # the job's axis for each of an array's, unless its length is 1

_SPLIT = "; compute one part in another function, and pass its result in"


class Level(IntEnum):
    """A value has one number in all, one for each row, or one for each entry."""

    TOTAL, ROW, ENTRY = range(3)


class Span(Enum):
    """What a reduction takes in."""

    NOTHING, A_ROW, THE_ROWS, EVERYTHING = range(4)
    ANY_ROW = 4  # all rows are the same, and one number is needed


class Extent(NamedTuple):
    level: Level
    is_full: bool  # it has all the axes of its level, and is broadcast along none


class Pattern(NamedTuple):
    """All that the programs depend on. Many shapes share one."""

    spans: tuple[tuple[int, Span], ...]  # by the steps' nodes
    inputs: tuple[Extent | None, ...]  # None if it is not used
    results: tuple[Level, ...]
    is_masked: bool = False


class Geometry(NamedTuple):
    pattern: Pattern
    shape: Shape
    along: tuple[int, ...]  # the rows' axes
    inputs: tuple[Places, ...]
    results: tuple[tuple[Shape, Places], ...]

    @property
    def counts(self) -> tuple[float, ...]:
        """Of the terms in a reduction, for each span but the first."""
        across = prod(n for axis, n in enumerate(self.shape) if axis not in self.along)
        along = prod(self.shape[axis] for axis in self.along)
        return float(along), float(across), float(along * across)

    def places_in(self, result: tuple[Shape, Places], shape: Shape, name: str) -> Places:
        """Of an array that broadcasts to a result."""
        lengths, places = (each[len(each) - len(shape) :] for each in result)
        if len(shape) > len(result[0]) or any(
            n not in (1, m) for n, m in zip(shape, lengths, strict=True)
        ):
            raise ValueError(f"{name} has shape {shape}, which does not broadcast to {result[0]}")
        return tuple(None if n == 1 else place for n, place in zip(shape, places, strict=True))

    def extent_of(self, places: Places) -> Extent:
        long = {axis for axis, length in enumerate(self.shape) if length != 1}
        own, across = long.intersection(places), long.difference(self.along)
        if own - across or across == long:
            return Extent(Level.ENTRY, own == long)
        return Extent(Level.ROW, own == across) if own or not across else Extent(Level.TOTAL, True)


class _Axis:
    def __init__(self, length: int) -> None:
        self.length, self._same_as = length, self

    @property
    def name(self) -> _Axis:
        """The one that stands for all that it has been joined to."""
        while self._same_as._same_as is not self._same_as:
            self._same_as = self._same_as._same_as
        return self._same_as

    def join(self, other: _Axis) -> None:
        self.name._same_as = other.name


_Axes = tuple[_Axis | None, ...]  # None has length 1


class _Reduction(NamedTuple):
    word: str
    operand: _Axes
    axes: tuple[int, ...]

    @property
    def taken(self) -> _Axes:
        return _long([self.operand[axis] for axis in self.axes])

    @property
    def left(self) -> _Axes:
        return _long([each for axis, each in enumerate(self.operand) if axis not in self.axes])


def from_the_first(axis: int | tuple[int, ...], ndim: int) -> tuple[int, ...]:
    """Each axis as a number from 0."""
    given = axis if isinstance(axis, tuple) else (axis,)
    for each in (each for each in given if not -ndim <= each < ndim):
        raise AxisError(each, ndim)
    if len({each % ndim for each in given}) < len(given):
        raise ValueError(f"repeated axis in {axis}")
    return tuple(each % ndim for each in given)


def _long(axes: Sequence[_Axis | None]) -> _Axes:
    return tuple(filter(None, axes))


def _lengths(axes: _Axes) -> Shape:
    return tuple(axis.length if axis else 1 for axis in axes)


def _names(axes: _Axes) -> list[_Axis]:
    return [axis.name for axis in axes if axis]


def _broadcast(operands: Sequence[_Axes]) -> _Axes:
    ndim, joined = max(map(len, operands), default=0), list[_Axis | None]()
    for column in zip(*((None,) * (ndim - len(each)) + each for each in operands), strict=True):
        first, *others = _long(column) or (None,)
        for other in others:
            if not (first and other and first.length == other.length):
                shapes = " ".join(str(_lengths(each)) for each in operands)
                raise ValueError(f"operands could not be broadcast together with shapes {shapes}")
            other.join(first)
        joined.append(first)
    return tuple(joined)


def _followed(
    steps: Mapping[int, Step], shapes: Mapping[int, Shape]
) -> tuple[dict[int, _Axes], dict[int, _Reduction]]:
    """Each node's axes, and the reductions."""
    axes = {k: tuple(_Axis(n) if n != 1 else None for n in shape) for k, shape in shapes.items()}
    reductions = {}
    for k, step in steps.items():
        word, operands = step[0], [axes[each] for each in taken_by(step)]
        if not isinstance(word, tuple):
            axes[k] = axes[k] if word == "outside" else _broadcast(operands)
        elif word[0] == "view":
            axes[k] = tuple(None if axis is None else operands[0][axis] for axis in word[1])
        else:
            (name, axis, keepdims, _), (operand,) = word, operands
            every = axis is None or (not operand and axis in (0, -1))
            taken = from_the_first(tuple(range(len(operand))) if every else axis, len(operand))
            reductions[k] = _Reduction(name, operand, tuple(sorted(taken)))
            kept = [
                (d in taken, each) for d, each in enumerate(operand) if keepdims or d not in taken
            ]
            axes[k] = tuple(None if is_taken else each for is_taken, each in kept)
    return axes, reductions


def shape_of(
    arity: int,
    steps: Sequence[Step],
    arguments: Mapping[int, Shape],
    outside: Sequence[Shape],
    node: int,
) -> Shape:
    shapes = {**arguments, **dict(zip(outside_nodes(arity, steps), outside, strict=True))}
    return _lengths(_followed(needed_steps(arity, steps, [node]), shapes)[0][node])


def _different_axes(one: _Reduction, other: _Reduction) -> TypeError:
    a, b = (f"axes {each.axes} of shape {_lengths(each.operand)}" for each in (one, other))
    return TypeError(
        f"a formula's reductions must share their axes, or reduce a result once more over "
        f"everything, but it reduces {a} and {b}{_SPLIT}"
    )


def _join_rows(reductions: Sequence[_Reduction]) -> _Reduction | None:
    """Arrays that are reduced alike have the same rows, even if they never meet. Gives the first
    reduction of the rows."""
    real = [each for each in reductions if each.taken]
    of_rows = [each for each in real if each.left] or real
    for each in of_rows[1:]:
        first = of_rows[0]
        if _lengths(each.taken) != _lengths(first.taken):
            raise _different_axes(first, each)
        for ours, theirs in (each.taken, first.taken), (each.left, first.left):
            if _lengths(ours) == _lengths(theirs):
                if {*_names(ours)} & {*_names(first.operand)} - {*_names(theirs)}:
                    raise _different_axes(first, each)
                _broadcast([theirs, ours])
    return of_rows[0] if of_rows else None


def _join_what_is_left(own: _Axes, whole: _Axes) -> None:
    """An axis that has met none of the job's may lie along any that has its length."""
    for axis in (axis for axis in reversed(own) if axis and axis.name not in _names(whole)):
        free = (name for name in reversed(_names(whole)) if name not in _names(own))
        axis.join(next((name for name in free if name.length == axis.length), axis))


def _in_single_numbers(
    steps: Mapping[int, Step], axes: Mapping[int, _Axes], results: Sequence[int]
) -> set[int]:
    """The nodes from which a result follows with no axis on the way."""
    found = {k for k in results if not _long(axes[k])}
    for k in reversed(list(steps)):
        found.update(i for i in taken_by(steps[k]) if k in found and not _long(axes[i]))
    return found


def _check_totals(steps: Mapping[int, Step], axes: Mapping[int, _Axes], totals: set[int]) -> None:
    after = set(totals)
    for k, step in steps.items():
        if after.intersection(taken_by(step)):
            after.add(k)
            if _long(axes[k]):
                raise TypeError(
                    "a formula that reduces along an axis cannot broadcast a reduction over "
                    "everything, as in x - x.max(); give that the same axis, with keepdims=True, "
                    "or compute it in another function and pass it in"
                )


def _places(axes: Mapping[int, _Axes], whole: _Axes) -> dict[int, Places]:
    """Where the axes of each node lie among those of the largest."""
    for own in axes.values():
        _join_what_is_left(own, whole)
    if any(len({*_names(own)}) < len(_names(own)) for own in axes.values()):
        raise TypeError(
            "NumPy would broadcast a value along another axis than it came from, as in "
            f"x / x.sum(axis=1); pass keepdims=True, or if that is what you mean{_SPLIT[1:]}"
        )
    place = {axis.name: d for d, axis in enumerate(whole) if axis}
    for own in axes.values():
        found = [place.get(name, -1) for name in _names(own)]
        if -1 in found or found != sorted(found):
            raise TypeError(
                f"a value of shape {_lengths(own)} does not line up with the formula's largest, "
                f"of shape {_lengths(whole)}{_SPLIT}"
            )
    return {k: tuple(place[a.name] if a else None for a in own) for k, own in axes.items()}


def _along(reductions: Iterable[_Reduction], rows: set[_Axis], whole: _Axes) -> tuple[int, ...]:
    """An axis of length 1 is among the rows' if a reduction of the whole says so."""
    for each in reductions:
        is_of_whole = len(each.operand) == len(whole) and _names(each.operand) == _names(whole)
        if is_of_whole and {*_names(each.taken)} == rows:
            return each.axes
    return tuple(d for d, axis in enumerate(whole) if axis and axis.name in rows)


def _span(each: _Reduction, first: _Reduction, whole: _Axes, is_single: bool) -> Span:
    rows, every = frozenset(_names(first.taken)), frozenset(_names(whole))
    by_names = {every: Span.EVERYTHING, every - rows: Span.THE_ROWS, rows: Span.A_ROW}
    span = by_names.get(frozenset(_names(each.taken))) if each.taken else Span.NOTHING
    if span is None or (span is Span.THE_ROWS and each.left):
        raise _different_axes(first, each)
    if span is Span.A_ROW and is_single and every - rows and each.word != "count":
        if any(name.length == 0 for name in every - rows):
            raise _different_axes(first, each)
        span = Span.ANY_ROW
    if each.word in ("max", "min") and 0 in _lengths(each.taken):
        raise ValueError("a maximum or a minimum needs at least one entry, but a row is empty")
    return span


def geometry(
    steps: Mapping[int, Step], shapes: Mapping[int, Shape], results: Sequence[int]
) -> Geometry:
    """From the steps that the results need, and the shapes of the inputs by node."""
    axes, reductions = _followed(steps, shapes)
    first = _join_rows(list(reductions.values()))
    used = {k: axes[k] for k in sorted({*results}.union(*map(taken_by, steps.values())))}
    whole = max(used.values(), key=lambda each: (len(_long(each)), len(each)))
    places = _places(used, whole)
    along = _along(reductions.values(), {*_names(first.taken if first else ())}, whole)

    single = _in_single_numbers(steps, axes, results)
    spans = {k: _span(each, first or each, whole, k in single) for k, each in reductions.items()}
    totals = {k for k, span in spans.items() if span in (Span.THE_ROWS, Span.EVERYTHING)}
    _check_totals(steps, axes, {k for k in totals if reductions[k].word != "count"})

    inputs = tuple(places.get(k, (None,) * len(shape)) for k, shape in shapes.items())
    made = tuple((_lengths(axes[k]), places[k]) for k in results)
    found = Geometry(Pattern((), (), ()), _lengths(whole), along, inputs, made)
    for shape, own in made:
        if not found.extent_of(own).is_full:
            raise TypeError(
                f"a result must have one number for each entry of {found.shape}, for each row or "
                f"in all, but one has shape {shape}{_SPLIT}"
            )
    pattern = Pattern(
        tuple(spans.items()),
        tuple(found.extent_of(places[k]) if k in used else None for k in shapes),
        tuple(found.extent_of(own).level for _, own in made),
    )
    return found._replace(pattern=pattern)
