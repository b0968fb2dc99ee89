"""Recordings in built-in types alone, so that they outlive any change to ours.

In format 3 a step is as in steps.py, but one of fastact's own functions is ("built-in", name,
method) or ("formula", recording, method).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._binding.tape import Symbol, apply_callee, apply_word
from .._runtime.caching import cached
from .recording import Header, Recording
from .steps import LEAVES, Step
from .traced import CHECKS, built_in, checking

FORMAT = 3

_FROM_FORMAT_2 = {
    "both": "logical_and",
    "either": "logical_or",
    "invert": "logical_not",
    "exponential_value": "exp",
}


def _spelled_word(word: Any) -> Any:
    if isinstance(word, str | tuple):
        return word
    source, method = word.origin
    return (
        ("built-in", source, method)
        if isinstance(source, str)
        else ("formula", spelled(source), method)
    )


def _word(spelled_word: Any) -> Any:
    if isinstance(spelled_word, str) or spelled_word[0] not in ("built-in", "formula"):
        return spelled_word
    kind, source, method = spelled_word
    if method == CHECKS:
        return checking(source)
    signature = (
        built_in(source, method) if kind == "built-in" else restored(source).signature(method)
    )
    return signature.traced


def spelled(recording: Recording) -> tuple[Any, ...]:
    return (
        tuple(recording.header),
        tuple((_spelled_word(word), *taken) for word, *taken in recording.steps),
        *(recording.results, recording.several),
        *(recording.operand_bits, recording.differentiable_bits, recording.fixed),
    )


@cached
def restored(spelled_recording: tuple[Any, ...]) -> Recording:
    header, steps, *rest = spelled_recording
    return Recording(Header(*header), tuple((_word(word), *taken) for word, *taken in steps), *rest)


def from_format_2(
    header: Header, nodes: Sequence[Any], results: tuple[int, ...], several: bool
) -> tuple[Any, ...]:
    """That held a graph, whose words are still steps."""
    steps: list[Step] = []
    numbers = []
    for word, operands, value in nodes[len(header.arguments) :]:
        steps.append((_FROM_FORMAT_2.get(word, word), *operands) if operands else ("number",))
        numbers += [] if operands else [float(value).hex()]
    every = (1 << len(header.arguments)) - 1
    return tuple(header), tuple(steps), results, several, every, every, tuple(numbers)


class Replay:
    """Stands in for a function that is gone, by taking its steps again."""

    def __init__(
        self, recording: Recording, outside: Sequence[Any], numbers: Sequence[float] = ()
    ) -> None:
        self._recording, self._outside = recording, outside
        self._numbers = numbers or [*map(float.fromhex, recording.fixed or ())]

    def __call__(self, *arguments: Any) -> Any:
        recording, values = self._recording, list(arguments)
        several: dict[int, list[Any]] = {}
        symbol = next(each for each in (*values, *self._outside) if issubclass(type(each), Symbol))
        numbers, outside = iter(self._numbers), iter(self._outside)
        for word, *taken in recording.steps:
            if word in LEAVES:
                values.append({"single": np.float32, "truth": bool}.get(word, float)(next(numbers)))
            elif word in ("outside", "constant"):
                values.append(taken[0] if taken else next(outside))
            elif word == "result":
                values.append(several[taken[0]][taken[1]])
            elif isinstance(word, str | tuple):
                values.append(apply_word(word, *(values[k] for k in taken), beside=symbol))
            else:
                results = apply_callee(word, *(values[k] for k in taken), beside=symbol)
                several[len(values)] = results
                values.append(results[0])
        results = [values[k] for k in recording.results]
        return tuple(results) if recording.several else results[0]
