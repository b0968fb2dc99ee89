"""torch.compile's kernels for static shapes, with and without preallocated results.

We call the code that its compiler, Inductor, generates: the guards and wrappers around that take
14 µs a call, and `cpp_wrapper` does not lessen them. Kernels are cached from run to run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx

from ..case import GATES, Case
from ..formula import differentiated, ending_with, function, parts, translations
from ..operands import Operands
from ..problem import Problem
from . import Spelling, with_torch
from .with_torch import shared, to_numpy

__all__ = ["configure", "solutions", "spellings", "to_numpy"]

WORDS = with_torch.WORDS | {"tanh": ["tanh({0})", "2 / (1 + exp(-2 * {0})) - 1"]}

_SOFTPLUS = "maximum(x, 0) + log(1 + exp(-abs(x)))"
_CUBIC = "x * (1.5957691216057308 + 0.07135481627260025 * x * x)"
_FORWARD = {
    "relu": ["relu(x)"],
    "leaky_relu": ["F.leaky_relu(x)"],
    "sigmoid": ["sigmoid(x)"],
    "tanh": ["tanh(x)"],
    "elu": ["F.elu(x)", "where(x > 0, x, exp(x) - 1)"],
    "softplus": ["F.softplus(x)", _SOFTPLUS],
    "gelu": ["gelu(x)"],
    "gelu_tanh": ["F.gelu(x, approximate='tanh')", f"x * sigmoid({_CUBIC})"],
    "silu": ["silu(x)"],
    "mish": ["F.mish(x)", "e = exp(minimum(x, 20)); n = e * (e + 2); x * n / (n + 2)"],
    "softmax": ["softmax(x, axis)"],
    "log_softmax": ["log_softmax(x, axis)"],
    "logsumexp": ["logsumexp(x, axis)"],
    "softmax_cross_entropy": ["F.cross_entropy(x, labels, reduction='none')"],
    "glu": ["F.glu(x, axis)"],
}
_CAUSAL = "i = arange(x.shape[-1]); softmax(where(i[:, None] >= i, x * scale, -inf), -1)"

# Beside what differentiating the formulas above gives.
_BACKWARD = {
    "sigmoid": ["g * y * (1 - y)"],
    "tanh": ["g * (1 - y * y)"],
    "elu": ["where(y > 0, g, g * (y + 1))"],
    "softplus": ["g * sigmoid(x)"],
    "softmax": ["y * (g - (g * y).sum(axis, True))"],
    "log_softmax": ["g - exp(y) * g.sum(axis, True)"],
}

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


def _compiled(formulas: Iterable[str], operands: Operands, **constants: Any) -> Iterator[Spelling]:
    inputs = {name: shared(array) for name, array in operands.items() if name != "out"}
    out = shared(operands["out"])
    into = {f"out_{index}": part for index, part in enumerate(parts(out))}
    words = with_torch.NAMES | constants | {"parts": parts}
    stores = "; ".join(f"{name}.copy_(results[{index}])" for index, name in enumerate(into))
    for formula in formulas:
        code = f"out{'' if len(into) > 1 else ','} = run([{', '.join(inputs)}])"
        yield Spelling(formula, code, {"run": _inductor(formula, inputs, words), **inputs})
        storing = f"{ending_with('result =', formula)}\nresults = parts(result); {stores}; ()"
        names = {"run": _inductor(storing, inputs | into, words), "out": out, **inputs, **into}
        yield Spelling(f"{formula}, preallocated", f"run([{', '.join(inputs | into)}])", names)


def _formulas(case: Case) -> list[str]:
    if case.causal_scale is not None:
        return [_CAUSAL]
    values, wrt = _FORWARD.get(case.name, []), ["x"]
    if case.name in GATES:
        steps = (value.rpartition("; ") for value in _FORWARD[GATES[case.name]])
        values, wrt = [f"{first}{gap}({last}) * up" for first, gap, last in steps], ["x", "up"]
    if not case.backward:
        return values
    return [differentiated(value, wrt, "g") for value in values] + _BACKWARD.get(case.name, [])


def spellings(case: Case, operands: Operands) -> Iterator[Spelling]:
    formulas = (text for formula in _formulas(case) for text in translations(formula, WORDS))
    return _compiled(formulas, operands, axis=case.axis, scale=case.causal_scale)


def solutions(problem: Problem, operands: Operands) -> Iterator[Spelling]:
    return _compiled(problem.formulas_for("torch.compile", WORDS), operands)
