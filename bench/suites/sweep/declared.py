"""From a case to the row that times it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fastact._functions.vocabulary import data_first

from ...harness.row import Row
from ...harness.source import ending_with, names_in
from .case import FLOATING, Case, operand
from .rivals import SPARES, rivals

_WRITE_KEPT = {
    "numpy": ("copyto(out, new, where=keep)", "putmask(out, keep, new)"),
    "torch": ("where(keep, new, out, out=out)",),
}


def _call(case: Case, names: dict[str, str], timed: bool) -> str:
    """It leaves every result in `out`. Unless it is timed, it is the reference's."""
    first, *rest = (f"{keyword}={name}" for keyword, name in names.items())
    call = f"fa.{case.function}({', '.join([first.partition('=')[2], *rest])}{{}})"
    if "grad_out" in case.options:
        gradient = "out[1]" if timed else f"empty({names['logits']}.shape)"
        return f"dx = {gradient}; out = {call.format(', grad_out=dx')}, dx"
    receiver = ", out=out" * (timed and "out" in case.options)
    if case.method != "backward_with_params":
        return f"out = {call.format(receiver)}"
    learnt = [result for result in case.signature.results if result.gradient_of]
    sums = [f"d[{each.gradient_of!r}]" for each in learnt if not each.when or each.when in names]
    return f"dx, d = {call.format(receiver and f'{receiver}[0]')}; out = dx, {', '.join(sums)}"


def _as_called(case: Case, text: str, peer: str) -> Iterator[str]:
    """A rival that does what the call does: it converts, chooses or allocates as that must."""
    writes = "out" in names_in(text) and not re.fullmatch(r"out = [^;]*", text)
    if case.dtype not in FLOATING:
        if writes:
            return  # its spares would be of integers
        text = f"x = as_float64(raw)\n{text}".replace("\nout = ", "\n")
    if case.signature.chooses and "where" in case.options:
        if "out" not in names_in(text) and len(case.signature.results) == 1:
            yield from (f"{ending_with('new =', text)}\n{write}" for write in _WRITE_KEPT[peer])
    elif not writes or {"out", "grad_out"} & set(case.options):
        yield text
    elif len(case.signature.results) == 1:
        yield f"out = empty_like(out)\n{text}"


def row_of(case: Case) -> Row:
    """Its first operand is called x; or `raw`, if the peers have to convert it."""
    arguments = data_first(case.signature.arguments)
    first = arguments[0].name
    usual = {first: "x" if case.dtype in FLOATING else "raw", "where": "keep"}
    names = {a.name: usual.get(a.name, a.name) for a in case.signature.arguments if case.takes(a)}
    inputs = {names[a.name]: operand(case, a) for a in arguments if case.takes(a)}
    defaults = {a.name: repr(a.default) for a in arguments if type(a.default) is float}

    ways = {"fastact": [_call(case, names, True)]}
    for peer, texts in rivals(case).items():
        lacking = "x" if first == "y" else "y"  # a rival may not start from the other
        texts = [re.sub(r"\by\b", "x", text) for text in texts if lacking not in names_in(text)]
        ways[peer] = [way for text in texts for way in _as_called(case, text, peer)]

    reference = f"{_call(case, names, False)}; out"
    if case.signature.chooses and names.pop("where", None):
        reference = f"{_call(case, names, False)}; where(keep, out, 123)"
    inputs |= {name: text for name, text in defaults.items() if name not in inputs}
    return Row(str(case), inputs, ways, reference, case.real, *case.items, spares=SPARES)
