"""Which value says how large a node's gradient may be on its way back through reductions.

Beneath a pole that gradient can be out of range where the final one is not: the slope of log(u) is
1 / u. So a careful one is held times a *scale*, which is 1 unless that value is tiny or huge.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from .._functions.words import Family
from .geometry import Level
from .graph import Node

_POWERS = ("negative", "absolute", "square", "sqrt", "power", "as_power")
_SUMS = ("add", "subtract", "hypot", "with_slope_of", "row_sum", "total_sum")


def sources_of_scales(
    nodes: Sequence[Node], levels: Sequence[Level], varying: Container[int]
) -> dict[int, int]:
    """A pole's operand u is its own source, and so is each factor of u. A term of u may be nothing
    beside it, so its source is u, and so is that of what u divides."""
    sources: dict[int, int] = {}
    for k, node in reversed(list(enumerate(nodes))):
        word, source = node.declared, sources.get(k)
        is_product = word.family in (Family.PRODUCT, Family.QUOTIENT) or node.word in _POWERS
        passed = (
            source if is_product or word.family is Family.CHOICE or node.word in _SUMS else None
        )
        own = [*node.operands] if is_product and source == k else []
        for pole in word.poles:
            if pole.at == 0 and (operand := node.operands[pole.operand]) in varying:
                own, passed = [*own, operand], operand
        for operand in node.operands:
            if operand in own:
                sources[operand] = operand
            elif passed is not None and levels[passed] <= levels[operand]:
                sources.setdefault(operand, passed)
    return sources
