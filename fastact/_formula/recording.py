"""What a user's function did in one run, and the signatures that compute it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from .._functions.vocabulary import OUT, RESULT, WHERE_TO_WRITE, Argument, Result, Role, Signature
from .derivatives import gradients
from .lowering import LEAVES, Step, lower
from .traced import activation_methods, interpreted, of_activation, owner_of

# An activation's method by name; or a fused function's, and for its backward pass the names of the
# wanted gradients and the numbers of the results whose gradients are given.
Method = str | tuple[tuple[str, ...], tuple[int, ...]]

_NUMBERS = Argument("_numbers", Role.NUMBERS)


class Header(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    is_activation: bool


class Recording:
    """`operands` and `differentiable` have a bit for each argument. The numbers that the function
    brought in come with each call, unless they are `fixed`, as text."""

    def __init__(
        self,
        header: Header,
        steps: tuple[Step, ...],
        results: tuple[int, ...],
        several: bool,
        operands: int,
        differentiable: int,
        fixed: tuple[str, ...] | None,
    ) -> None:
        if several and header.is_activation:
            raise ValueError(
                f"{header.name} returns a tuple; for several results, use fastact.fuse"
            )
        if not operands:
            raise TypeError(f"{header.name} needs a number or an array among its arguments")
        self.header, self.steps, self.results, self.several = header, steps, results, several
        self.operand_bits, self.differentiable_bits, self.fixed = operands, differentiable, fixed
        self.operands = self._named(operands)
        self.differentiable = self._named(differentiable)
        self.routes: dict[Any, Any] = {}
        self.formula = partial(
            lower,
            *(len(header.arguments), steps, results),
            [header.arguments.index(name) for name in self.operands],
            None if fixed is None else [*map(float.fromhex, fixed)],
        )

    def _named(self, bits: int) -> tuple[str, ...]:
        return tuple(name for k, name in enumerate(self.header.arguments) if bits >> k & 1)

    def owner(self, method: Method) -> str:
        return owner_of(self.header.name, method if isinstance(method, str) else "backward")

    def signature(self, method: Method) -> Signature:
        """It takes the numbers and the outside arrays first."""
        words = [step[0] for step in self.steps]
        outside = [f"outside array {k + 1}" for k in range(words.count("outside"))]
        if not isinstance(method, str):
            signature, inputs, derive = self._fused_backward(outside, *method)
        elif self.header.is_activation:
            signature, inputs, derive = self._activation(outside, method)
        else:
            arguments = (*self._data(), OUT, WHERE_TO_WRITE)
            signature = Signature("", arguments, 0, (RESULT,) * len(self.results), 0, together=True)
            inputs, derive = [*self.operands, *outside], self.formula
        first = (_NUMBERS, *(Argument(name, Role.PARAMETER) for name in outside))
        signature = signature._replace(arguments=first + signature.arguments, checks_values=True)
        numbers = 0 if self.fixed is not None else sum(word in LEAVES for word in words)
        uncounted = (*LEAVES, "outside", "constant", "result", "written")
        size = sum(getattr(word, "size", 1) for word in words if word not in uncounted)
        return interpreted(signature, inputs, derive, (self, method), size, numbers)

    def _data(self) -> list[Argument]:
        return [Argument(name, Role.DATA) for name in self.operands]

    def _activation(self, outside: Sequence[str], method: str) -> tuple[Signature, list[str], Any]:
        names = self.operands[1:]
        parameters = [Argument(name, Role.PARAMETER) for name in names]
        signature = activation_methods(self.header.name, parameters)[method]
        if method != "backward_with_params":
            return signature, *of_activation(method, [*names, *outside], self.formula)
        wanted = [k for k, name in enumerate(self.operands) if not k or name in self.differentiable]
        signature = signature._replace(
            results=tuple(signature.results[k] for k in wanted), gives_dict=True
        )
        inputs = ["x", *names, *outside, "g"]
        return signature, inputs, lambda kinds: gradients(self.formula(kinds), wanted, [0])

    def _fused_backward(
        self, outside: Sequence[str], wanted: Sequence[str], given: Sequence[int]
    ) -> tuple[Signature, list[str], Any]:
        """It takes the gradient of each given result, an out for each wanted one, and the data."""
        lone = "the result's g" if "g" in self.header.arguments else "g"
        incoming = [Argument(f"g[{k}]" if self.several else lone, Role.GRADIENT) for k in given]
        outs = [OUT._replace(name=f"out[{name!r}]") for name in wanted]
        results = [Result(n, out.name, gradient_of=n) for n, out in zip(wanted, outs, strict=True)]
        arguments = (*incoming, *outs, *self._data())
        places = [self.operands.index(name) for name in wanted]
        return (
            Signature("", arguments, 0, tuple(results), 0, together=True),
            [*self.operands, *outside, *(each.name for each in incoming)],
            lambda kinds: gradients(self.formula(kinds), places, given),
        )
