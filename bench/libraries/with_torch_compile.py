"""torch.compile's kernels for static shapes, with and without preallocated results.

We call the code that its compiler, Inductor, generates: the guards and wrappers around that take
14 µs a call, and `cpp_wrapper` does not lessen them. Kernels are cached from run to run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx

from ..harness.library import Candidate
from ..harness.operands import Operands, named_by
from ..harness.row import Row
from ..harness.source import (
    ending_with,
    function,
    parts,
    translations,
)
from . import with_torch
from .with_torch import shared, to_numpy

WORDS = with_torch.WORDS | {"tanh": ["tanh({0})", "2 / (1 + exp(-2 * {0})) - 1"]}

_OPTIONS: dict[str, Any] = {
    "compile_threads": 1,  # helper processes would go on running while this one is frozen
    "size_asserts": False,
    "alignment_asserts": False,
    "cpp.enable_floating_point_contract_flag": "fast",
}


def configure(threads: int) -> str:
    version = with_torch.configure(threads)
    _OPTIONS["cpp.threads"] = torch.get_num_threads()  # so that it is in the cache's key
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        _OPTIONS["cpp.march"] = "x86-64-v3"  # the compiler would see the AVX-512 that --avx2 hides
    return version


def _inductor(formula: str, arguments: Operands, names: Operands) -> Callable[[list[Any]], Any]:
    """The function that Inductor generates. It takes a list, and returns a tuple."""
    generated = []

    def compile_and_keep(*args: Any, **kwargs: Any) -> Any:
        generated.append(compile_fx_inner(*args, **kwargs))
        return generated[-1]

    tensors = list(arguments.values())
    graph = make_fx(function(arguments, formula, names), tracing_mode="fake")(*tensors)
    # This cache would skip the call above. Inductor's own still holds the kernels.
    with torch._functorch.config.patch(enable_autograd_cache=False):
        compile_fx(graph, tensors, compile_and_keep, _OPTIONS)
    return generated[0].current_callable


def candidates(spelling: str, row: Row, operands: Operands) -> Iterator[Candidate]:
    named = {name: shared(value) for name, value in named_by(spelling, row, operands).items()}
    inputs = {name: value for name, value in named.items() if torch.is_tensor(value)}
    out = shared(operands["out"])
    into = {f"out_{index}": part for index, part in enumerate(parts(out))}
    words = with_torch.NAMES | named | {"parts": parts}
    stores = "; ".join(f"{name}.copy_(results[{index}])" for index, name in enumerate(into))
    for formula in translations(spelling, WORDS):
        code = f"out{'' if len(into) > 1 else ','} = run([{', '.join(inputs)}])"
        names = {"run": _inductor(formula, inputs, words), **inputs}
        yield Candidate(formula, code, names, to_numpy=to_numpy)
        storing = f"{ending_with('result =', formula)}\nresults = parts(result); {stores}; ()"
        code = f"run([{', '.join(inputs | into)}])"
        names = {"run": _inductor(storing, inputs | into, words), "out": out, **inputs, **into}
        yield Candidate(f"{formula}, preallocated", code, names, to_numpy=to_numpy)
