"""Which value says how large a node's gradient may be on its way back through reductions.

Beneath a pole that gradient can be out of range where the final one is not: the slope of log(u) is
1 / u. So a careful one is held times a *scale*, which is 1 unless that value is tiny or huge.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from .._functions.words import Family
from .geometry import Level
from .graph import CONSTANT, NUMBER, Node

_POWERS = ("negative", "absolute", "square", "sqrt", "power", "as_power")
_LINEAR = ("add", "subtract", "negative", "weighted", "with_slope_of", "row_sum", "total_sum")


def _is_product(node: Node) -> bool:
    return node.declared.family in (Family.PRODUCT, Family.QUOTIENT) or node.word in _POWERS


def _is_linear(node: Node, nodes: Sequence[Node], varying: Container[int]) -> bool:
    """A product is, if its second operand is a number or a count."""
    if node.word in ("multiply", "divide"):
        factor = nodes[k := node.operands[1]]
        return factor.word in (CONSTANT, NUMBER) or (factor.declared.reduces and k not in varying)
    return node.declared.family is Family.CHOICE or node.word in _LINEAR


def sources_of_scales(
    nodes: Sequence[Node], levels: Sequence[Level], varying: Container[int]
) -> dict[int, int]:
    """A pole's operand u is its own source, and so is each factor of u. A term of u may be nothing
    beside it, so its source is u, and so is that of what u divides."""
    sources: dict[int, int] = {}
    for k, node in reversed(list(enumerate(nodes))):
        own = [*node.operands] if sources.get(k) == k and _is_product(node) else []
        shared = sources.get(k) if _is_linear(node, nodes, varying) else None
        for pole in node.declared.poles:
            if pole.at == 0 and (operand := node.operands[pole.operand]) in varying:
                own, shared = [*own, operand], operand
        for operand in node.operands:
            if operand in own:
                sources[operand] = operand
            elif shared is not None and levels[shared] <= levels[operand]:
                sources.setdefault(operand, shared)
    return sources
