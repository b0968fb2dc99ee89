"""A formula's geometry, carried over to the operands and the results of one of its methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._functions.vocabulary import PRESENT
from .geometry import Extent, Geometry, Level, Pattern, Places, Shape, Span, geometry
from .steps import Step


class Arrangement(NamedTuple):
    geometry: Geometry
    pattern: Pattern  # it has the method's inputs
    operands: dict[str, Places]
    results: list[tuple[Shape, Places]]
    extents: tuple[Extent | None, ...]  # of those; a gradient without one is 0

    @property
    def has_totals(self) -> bool:
        return any(span not in (Span.NOTHING, Span.A_ROW) for _, span in self.pattern.spans)

    @property
    def summed(self) -> list[bool]:
        return [extent != (Level.ENTRY, True) for extent in self.extents]


def arranged(
    steps: Mapping[int, Step],
    nodes: Sequence[int],
    results: Sequence[int],
    is_activation: bool,
    inputs: Sequence[str],
    given: Sequence[int],
    made: Sequence[int | str],
    shapes: Mapping[str, Shape],
) -> Arrangement:
    """The method's `inputs` are those at the formula's `nodes`, any mask, and the gradient of each
    `given` result. What it has `made` is a result by its number, or the gradient of an input."""
    own, incoming = inputs[: len(nodes)], inputs[len(nodes) + 1 :]
    found = geometry(steps, {k: shapes[name] for k, name in zip(nodes, own, strict=True)}, results)
    if is_activation and not found.results[0][0] == shapes[own[0]] == found.shape:
        raise ValueError(
            f"an activation's result has the shape of x, {shapes[own[0]]}, but this one has "
            f"{found.results[0][0]}; use fastact.fuse, or keepdims=True"
        )
    operands = dict(zip(own, found.inputs, strict=True))
    extents = dict(zip(own, found.pattern.inputs, strict=True)) | {PRESENT.name: None}
    targets = dict(zip(incoming, (found.results[k] for k in given), strict=True))
    if is_masked := PRESENT.name in shapes:
        targets[PRESENT.name] = found.shape, tuple(range(len(found.shape)))
    for name, target in targets.items():
        operands[name] = found.places_in(target, shapes[name], name)
        extents[name] = found.extent_of(operands[name])
    return Arrangement(
        found,
        found.pattern._replace(inputs=tuple(map(extents.get, inputs)), is_masked=is_masked),
        operands,
        [(shapes[k], operands[k]) if isinstance(k, str) else found.results[k] for k in made],
        tuple(
            extents[k] if isinstance(k, str) else found.extent_of(found.results[k][1]) for k in made
        ),
    )
