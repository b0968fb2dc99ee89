"""Gathers the factors of a derivative's product that are the same along a row.

They are then multiplied once for each row, and a quotient by one becomes a product.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._functions.words import FALLBACK
from .geometry import Level
from .graph import Formula, Graph, needed
from .reductions import levels_of


def with_row_factors(formula: Formula, inputs: Sequence[Level]) -> Formula:
    """Only in a quick derivative, since a reciprocal or a gathered factor may overflow."""
    nodes, levels = formula.nodes, levels_of(formula.nodes, inputs)
    careful = [n._replace(operands=n.operands[1:]) if n.word == FALLBACK else n for n in nodes]
    relied_on = needed(careful, formula.results)
    graph, places = Graph(formula.arity), list(range(formula.arity))
    one, apply = graph.constant(1), graph.apply
    apart: dict[int, tuple[int, int]] = {}  # a node is the first, times the second, of the row

    for k, node in enumerate(nodes[formula.arity :], formula.arity):
        is_product = node.word in ("multiply", "negative", "divide") and not node.exact
        if is_product and levels[k] is Level.ENTRY:
            parts = [
                (one, places[i]) if levels[i] < Level.ENTRY else (places[i], one)
                for i in node.operands
            ]
            if k not in relied_on:
                parts = [apart.get(i, own) for i, own in zip(node.operands, parts, strict=True)]
            (a, r), (b, s) = parts if len(parts) == 2 else (parts[0], (one, graph.constant(-1)))
            word = "divide" if node.word == "divide" else "multiply"
            if word == "multiply" or a != one:
                apart[k] = apply(word, a, b), apply(word, r, s)
        is_whole = k in relied_on or k not in apart
        places.append(graph.copy(node, places) if is_whole else apply("multiply", *apart[k]))
    return graph.formula([places[k] for k in formula.results])
