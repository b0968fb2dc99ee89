"""One declaration for each public function. The build reads them, so they stand alone."""

from __future__ import annotations

from itertools import chain

from . import gated, losses, norms, softmax, words
from .activation_words import ACTIVATION_WORDS
from .activations import DESCRIPTIONS
from .vocabulary import Argument, Declaration, Engine, Extent, Result, Signature

DECLARATIONS: dict[str, Declaration] = {
    declaration.name: declaration
    for declaration in (
        *(description.declaration() for description in DESCRIPTIONS.values()),
        *gated.DECLARATIONS,
        *softmax.DECLARATIONS,
        *norms.DECLARATIONS,
        *losses.DECLARATIONS,
    )
}

SIGNATURES: list[Signature] = [
    variant
    for declaration in DECLARATIONS.values()
    for signature in declaration.methods.values()
    for variant in signature.variants()
    if not (variant.refusal or variant.second_of)
]

WORDS: dict[str, words.Word] = words.ARITHMETIC | words.ELEMENTARY | ACTIVATION_WORDS


def _row_operands() -> dict[str, tuple[str, ...]]:
    """The functions of one C file share their operands' places. The first is always called x."""
    names: dict[str, dict[str, None]] = {}
    for signature in SIGNATURES:
        if signature.along_rows:
            found = names.setdefault(signature.file, {"x": None})
            found |= dict.fromkeys(signature.operands[1:])
    return {file: tuple(found) for file, found in names.items()}


ROW_OPERANDS = _row_operands()
WITH_GATED_KERNELS = {*gated.GATES.values(), gated.GATE_OF_GLU}


def kernel_operands(signature: Signature) -> tuple[str, ...]:
    """What is in each of a kernel's places. A halved operand takes two."""
    names = signature.operands
    if signature.along_rows:
        return (names[0], *ROW_OPERANDS[signature.file][1:])
    if signature.halves:
        every: list[Argument | Result] = [*signature.arguments, *signature.results]
        halves = {each.name for each in every if each.extent is Extent.HALF}
        parts = ((name,) if name in halves else (name, f"{name} again") for name in names)
        return tuple(chain.from_iterable(parts))
    return names


def kernel_name(signature: Signature) -> str:
    """It spells out the operands, so that a build from other declarations is refused."""
    if signature.engine is Engine.PROGRAM:
        return signature.kernel
    operands = kernel_operands(signature)
    return f"{signature.kernel}({', '.join(operands) if signature.along_rows else len(operands)})"
