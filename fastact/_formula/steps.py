"""What a tape records, and what can be told from that without any values.

A step is a word and the nodes that it takes. The word is one of:

- a ufunc's name, or one of "where", "written", "picked", "full_like" and "astype <dtype>";
- (reduction, axis, keepdims, habits), or ("view", axes);
- one of fastact's own functions, as a `Traced`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._functions import WORDS

Step = tuple[Any, ...]
LEAVES = ("number", "single", "truth")  # a number of float64, a narrower one, and a boolean
CAST = "astype "

_KEEP_THE_TYPE = ("written", "picked", "full_like", "stop_gradient")
_CONDITIONS = {
    *(ufunc for word in WORDS.values() if word.is_condition for ufunc in word.numpy),
    *("greater", "greater_equal", "not_equal", "logical_xor", "bitwise_xor"),
    *("isnan", "isinf", "isfinite", "signbit"),
}


def taken_by(step: Step) -> Sequence[int]:
    return () if step[0] == "constant" else step[1:2] if step[0] == "result" else step[1:]


def needed_steps(arity: int, steps: Sequence[Step], results: Iterable[int]) -> dict[int, Step]:
    """By node, in order."""
    needed = set(results)
    for k in reversed(range(len(steps))):
        needed.update(taken_by(steps[k]) if arity + k in needed else ())
    return {k: step for k, step in enumerate(steps, arity) if k in needed}


def outside_nodes(arity: int, steps: Sequence[Step]) -> list[int]:
    return [k for k, step in enumerate(steps, arity) if step[0] == "outside"]


def reduced_inputs(steps: Mapping[int, Step], inputs: Iterable[int]) -> list[set[int]]:
    """For each reduction, the nodes of the inputs that it depends on."""
    sources = {k: {k} for k in inputs}
    for k, step in steps.items():
        sources.setdefault(k, set().union(*(sources[i] for i in taken_by(step))))
    return [
        sources[k] for k, (word, *_) in steps.items() if type(word) is tuple and word[0] != "view"
    ]


def cast_in(word: Any) -> str | None:
    return word.removeprefix(CAST) if isinstance(word, str) and word.startswith(CAST) else None


def cast_of(steps: Mapping[int, Step], node: int) -> str | None:
    """The dtype that a node was given by a cast."""
    while node in steps and steps[node][0] in _KEEP_THE_TYPE:
        node = steps[node][1]
    word, *taken = steps.get(node, ("argument",))
    if word == "result":
        return steps[taken[0]][0].casts[taken[1]]  # type: ignore[no-any-return]
    return word.casts[0] if hasattr(word, "casts") else cast_in(word)


def widest_cast(steps: Mapping[int, Step]) -> str | None:
    """Of a number. A condition is 0 or 1 in any type."""
    found = {getattr(word, "widest", None) for word, *_ in steps.values()}
    for word, *taken in steps.values():
        if cast_in(word) and steps.get(taken[0], ("argument",))[0] not in _CONDITIONS:
            found.add(cast_in(word))
    return next((dtype for dtype in ("float64", "float32") if dtype in found), None)


def dtype_of(
    arity: int,
    steps: Sequence[Step],
    arguments: Mapping[int, Any],
    outside: Sequence[Any],
    node: int,
) -> np.dtype[Any]:
    """By taking the steps on one entry of each dtype. For a Python number that is its own type."""
    given = {**arguments, **dict(zip(outside_nodes(arity, steps), outside, strict=True))}
    values: dict[int, Any] = {
        k: dtype(1) if isinstance(dtype, type) else np.ones(1, dtype) for k, dtype in given.items()
    }
    for k, (word, *taken) in needed_steps(arity, steps, [node]).items():
        operands = [values[each] for each in taken_by((word, *taken))]
        if word in (*LEAVES, "constant"):
            values[k] = {"single": np.float32(1), "truth": True}.get(word, 1.0)
        elif word in (*_KEEP_THE_TYPE, "result"):
            values[k] = operands[0]
        elif cast := cast_in(word):
            values[k] = np.ones(1, cast)
        elif isinstance(word, tuple):
            values[k] = {"count": 1, "sum": np.sum(operands[0])}.get(word[0], operands[0])
        elif word != "outside":
            function = getattr(np, word, None) if isinstance(word, str) else None
            with np.errstate(all="ignore"):
                values[k] = (
                    function(*operands) if function else np.ones(1, np.result_type(*operands, 1.0))
                )
    return np.result_type(values[node])
