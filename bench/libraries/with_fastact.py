"""fastact, through its public interface."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import fastact as fa

from ..case import GATES, Case
from ..operands import Operands
from ..problem import Problem
from . import Spelling


def configure(threads: int) -> str:
    fa.set_num_threads(threads)
    return f"{fa.__version__} ({fa.info()['isa']})"


def calls(case: Case) -> list[str]:
    """The case as calls on `fa`, which may stand for `fastact.reference` too."""
    if case.name in GATES:
        inputs = ["g, gate=x, up=up" if case.backward else "x, up"]
    elif not case.backward:
        inputs = ["x, labels" if case.name == "softmax_cross_entropy" else "x"]
    elif case.name in fa.ACTIVATIONS:
        inputs = ["g, x=x", "g, y=y"] if fa.get(case.name).accepts_y else ["g, x=x"]
    else:
        inputs = ["g, x=x" if case.name == "glu" else "g, y=y"]

    options = [f"{name}={value}" for name, value in case.parameters]
    if case.channel_axis is not None:
        options.append("alpha=alpha")
    if case.axis != -1:
        options.append(f"axis={case.axis}")
    if case.causal_scale is not None:
        options.append(f"scale={case.causal_scale}, causal=True")
    if case.name not in ("logsumexp", "softmax_cross_entropy"):
        options.append("out=out")
    return [f"fa.{case.function}({', '.join([first, *options])})" for first in inputs]


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    for call in calls(case):
        code = call if "out=out" in call else f"out = {call}"
        yield Spelling(code, code, {"fa": fa, "np": np, **operands})


def solutions(problem: Problem, operands: Operands) -> Iterator[Spelling]:
    names = vars(np) | {"fa": fa, "np": np, "__name__": __name__} | operands
    exec(f"{problem.definition}\n{problem.setup}", names)
    yield Spelling(problem.call, problem.call, names)


def to_numpy(result: Any) -> Any:
    return result
