"""Nodes that one step can do together, or that a quicker word can do."""

from __future__ import annotations

from collections import Counter
from math import isnan

from .._functions import WORDS
from .._functions.activation_words import GRAD, PAIR, VALUE, word_for
from .._functions.words import SECOND
from .graph import CONSTANT, Formula, Graph, Node, needed, usual_nodes

# How pow(a, b) follows from r, which is its root; and s, which is abs(a).
_BY_ROOTS = {
    -0.5: lambda step, one, r, s: step("divide", one, r),
    -1.5: lambda step, one, r, s: step("divide", step("divide", one, r), s),
    1.5: lambda step, one, r, s: step("multiply", r, s),
    2.5: lambda step, one, r, s: step("multiply", step("multiply", r, s), s),
}


def _deciding(formula: Formula) -> set[int]:
    """The nodes on whose last bits a branch may turn, and the results."""
    jumps = (k for node in formula.nodes if node.declared.jumps for k in node.operands)
    return needed(formula.nodes, jumps).union(formula.results)


def _with_quicker_words(formula: Formula, keeps_bits: bool) -> Formula:
    """Roots in place of powers, and an activation's value and slope from one word."""
    graph, places = Graph(formula.arity), list(range(formula.arity))
    deciding = range(len(formula.nodes)) if keeps_bits else _deciding(formula)
    forms: dict[tuple[str, tuple[int, ...]], set[str]] = {}
    for k, node in enumerate(formula.nodes):
        if node.declared.activation and not (node.declared.form == VALUE and k in deciding):
            forms.setdefault((node.declared.activation, node.operands), set()).add(
                node.declared.form
            )

    def step(word: str, *operands: int) -> int:
        return graph.apply(word, *operands, exact=True)

    for node in formula.nodes[formula.arity :]:
        name, operands = node.declared.activation, [places[k] for k in node.operands]
        if node.word == "power" and (rule := _BY_ROOTS.get(graph.value_of(operands[1]) or 0)):
            root, size = step("root", operands[0]), step("absolute", operands[0])
            places.append(rule(step, graph.constant(1), root, size))
        elif (
            name
            and word_for(name, PAIR) in WORDS
            and forms.get((name, node.operands)) == {VALUE, GRAD}
        ):
            pair = step(word_for(name, PAIR), *operands)
            places.append(pair if node.declared.form == VALUE else step(SECOND, pair))
        else:
            places.append(graph.copy(node, places))
    return graph.formula([places[k] for k in formula.results])


def merged(formula: Formula, keeps_bits: bool = False) -> Formula:
    """Of two neighbours that one step can do, the later takes over the other. If it `keeps_bits`,
    every activation has the value that it would have alone."""
    formula = _with_quicker_words(formula, keeps_bits)
    nodes = list(formula.nodes)
    usual = usual_nodes(nodes)
    uses = Counter(k for i in needed(usual, formula.results) for k in usual[i].operands)
    uses.update(formula.results)

    def is_lone(k: int, word: str) -> bool:
        return nodes[k].word == word and uses[k] <= 1

    for k, (word, operands, _, exact) in enumerate(formula.nodes):
        if word in ("add", "subtract"):
            (a, b), fused = operands, "" if exact else "fused_"
            if is_lone(b, "multiply"):
                name = "multiply_add" if word == "add" else "subtract_product"
                nodes[k] = Node(fused + name, (*nodes[b].operands, a))
            elif is_lone(a, "multiply"):
                nodes[k] = Node(f"{fused}multiply_{word}", (*nodes[a].operands, b))
        elif word == "where" and nodes[operands[0]].word in ("less", "less_equal"):
            test = nodes[operands[0]]
            nodes[k] = Node(f"where_{test.word}", (*test.operands, *operands[1:]))
        elif word in ("maximum", "minimum"):
            bound = nodes[operands[1]]
            if bound.word != CONSTANT or isnan(bound.value):
                continue
            if word == "minimum" and nodes[operands[0]].word == "at_least":
                nodes[k] = Node("between", (*nodes[operands[0]].operands, operands[1]))
            else:
                nodes[k] = Node("at_least" if word == "maximum" else "at_most", operands)
    return formula._replace(nodes=tuple(nodes))
