"""The steps of a traced formula, besides the activations. csrc/program/words.c has their code."""

from __future__ import annotations

from typing import NamedTuple


class Word(NamedTuple):
    arity: int
    cost: int = 10  # roughly picoseconds per float32 element
    # The operands that may be the running value. The others are read from memory.
    running: tuple[int, ...] = (0,)
    commutes: bool = False  # its first two operands


_COMMUTING = Word(2, commutes=True)
_EITHER = Word(2, running=(0, 1))
_PRODUCT_AND_TERM = Word(3, running=(0, 2), commutes=True)
_CHOICE_BY_COMPARISON = Word(4, 20, (0, 1, 2, 3))

ARITHMETIC = {
    **dict.fromkeys(("negative", "absolute", "sign", "square", "invert"), Word(1)),
    **dict.fromkeys(("add", "multiply", "maximum", "minimum", "chain"), _COMMUTING),
    **dict.fromkeys(("equal", "both", "either"), _COMMUTING),
    **dict.fromkeys(("subtract", "less", "less_equal", "weighted", "share_of_maximum"), _EITHER),
    **dict.fromkeys(("at_least", "at_most"), Word(2)),
    **{
        f"{fused}{name}": _PRODUCT_AND_TERM
        for name in ("multiply_add", "multiply_subtract", "subtract_product")
        for fused in ("", "fused_")
    },
    **dict.fromkeys(("where_less", "where_less_equal"), _CHOICE_BY_COMPARISON),
    "where": Word(3, running=(0, 1, 2)),
    **dict.fromkeys(("divide", "quotient"), Word(2, 80, (0, 1))),
    "times_both": Word(3, 30),
    "sqrt": Word(1, 100),
}

ELEMENTARY = {
    "exp": Word(1, 90),
    **dict.fromkeys(("expm1", "log", "log1p", "sin", "cos", "arctan"), Word(1, 250)),
    **dict.fromkeys(("erf", "erfc", "ndtr"), Word(1, 350)),
    "logaddexp": Word(2, 400, commutes=True),
    "power": Word(2, 900, (0, 1)),
}

# These three move the running value: from any place, to a temporary one, and to an output.
MOVES = ("load", "save", "store")

MOST_STEPS, MOST_INPUTS, MOST_OUTSIDE_ARRAYS, MOST_RESULTS = 10_000, 20, 12, 8
SHORT_POWERS = frozenset((0, 1, 2, 3, 4, -1, -2, 0.5))  # exponents that need no logarithm
