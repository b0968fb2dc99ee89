"""What a user's function did in one run, and the signatures that compute it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from .._functions.vocabulary import (
    OUT,
    PRESENT,
    RESULT,
    WHERE_TO_WRITE,
    Argument,
    Result,
    Role,
    Signature,
)
from .._functions.words import MOST_REDUCTIONS
from . import derivatives, reductions
from .arrangement import arranged
from .graph import Formula
from .lowering import Kinds, lower
from .steps import LEAVES, Step, cast_of, needed_steps, outside_nodes, reduced_inputs, widest_cast
from .traced import Derive, activation_methods, interpreted, of_activation, owner_of

# An activation's method by name; or a fused function's, and for its backward pass the names of the
# wanted gradients, the numbers of the results whose gradients are given, and whether it gives the
# results too.
Method = str | tuple[tuple[str, ...], tuple[int, ...], bool]

_NUMBERS = Argument("_numbers", Role.NUMBERS)


class Header(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    is_activation: bool


def outside_names(steps: Sequence[Step]) -> list[str]:
    return [f"outside array {k + 1}" for k in range(len(outside_nodes(0, steps)))]


class _Derived(NamedTuple):
    signature: Signature
    inputs: list[str]
    derive: Derive
    given: tuple[int, ...] = ()  # the results whose gradients are its last inputs
    made: tuple[int | str, ...] = ()  # each a result's number, or the input of a gradient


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
        self._needed = needed_steps(len(header.arguments), steps, results)
        of_axes = [step[0] for step in self._needed.values() if type(step[0]) is tuple]
        self._reductions = [word for word in of_axes if word[0] != "view"]
        self.reduces = bool(of_axes)  # or only adds an axis, which takes the same way
        if sum(word[0] != "count" for word in self._reductions) > MOST_REDUCTIONS:
            raise ValueError(
                f"the formula has more than {MOST_REDUCTIONS} reductions; split it in two"
            )
        self._positions = [header.arguments.index(name) for name in self.operands]
        self.formula = partial(
            lower,
            *(len(header.arguments), steps, results, self._positions),
            *(None if fixed is None else [*map(float.fromhex, fixed)], self.reduces),
        )

    def _named(self, bits: int) -> tuple[str, ...]:
        return tuple(name for k, name in enumerate(self.header.arguments) if bits >> k & 1)

    def owner(self, method: Method) -> str:
        if not isinstance(method, str):
            name = "value_and_grad" if method[2] else "backward"
            method = "backward_with_params" if self.header.is_activation else name
        return owner_of(self.header.name, method)

    def signature(self, method: Method) -> Signature:
        """It takes the numbers and the outside arrays first."""
        outside = [Argument(name, Role.PARAMETER) for name in outside_names(self.steps)]
        first = (_NUMBERS, *outside, *[PRESENT] * self.reduces)
        others = [each.name for each in first[1:]]
        if self.header.is_activation:
            derived = self._activation(others, method)
        else:
            derived = (
                self._fused(others) if isinstance(method, str) else self._backward(others, *method)
            )
        signature = derived.signature._replace(
            arguments=first + derived.signature.arguments,
            checks_values=True,
            widest=widest_cast(self._needed),
            reduces=self.reduces,
        )
        words = [step[0] for step in self.steps]
        numbers = 0 if self.fixed is not None else sum(word in LEAVES for word in words)
        uncounted = (*LEAVES, "outside", "constant", "result", "written")
        size = sum(getattr(word, "size", 1) for word in words if word not in uncounted)
        signature = interpreted(
            signature,
            derived.inputs,
            derived.derive,
            (self, method),
            size,
            numbers + 3 * self.reduces,
        )
        if self.reduces:
            nodes = [*self._positions, *outside_nodes(len(self.header.arguments), self.steps)]
            signature.traced.habits = frozenset(h for word in self._reductions for h in word[3])
            names = dict(zip(nodes, derived.inputs, strict=False))
            signature.traced.reduced_inputs = [
                {names[k] for k in each} for each in reduced_inputs(self._needed, nodes)
            ]
            signature.traced.arrange = partial(
                arranged, self._needed, nodes, self.results, self.header.is_activation,
                derived.inputs, derived.given, derived.made,
            )  # fmt: skip
        return signature

    def _gradients(
        self, wanted: Sequence[int], given: Sequence[int], with_values: bool, kinds: Kinds
    ) -> Formula:
        if kinds.pattern:
            return reductions.gradients(
                self.formula(kinds), kinds.pattern, wanted, given, with_values
            )
        return derivatives.gradients(self.formula(kinds), wanted, given, with_values)

    def _data(self) -> list[Argument]:
        return [Argument(name, Role.DATA) for name in self.operands]

    def _values(self, result: Result) -> list[Result]:
        return [result._replace(dtype=cast_of(self._needed, k)) for k in self.results]

    def _activation(self, others: Sequence[str], method: Method) -> _Derived:
        name, names = self.header.name, self.operands[1:]
        learnt = [each for each in names if each in self.differentiable]
        if not isinstance(method, str):
            method, learnt = "backward_with_params", [each for each in names if each in method[0]]
        signature = activation_methods(name, [Argument(n, Role.PARAMETER) for n in names])[method]
        if method.startswith("backward"):
            wanted = [0, *map(self.operands.index, learnt if method != "backward" else ())]
            results = tuple(signature.results[k] for k in wanted)
            signature = signature._replace(results=results, gives_dict=method != "backward")
            inputs, derive = (
                ["x", *names, *others, "g"],
                partial(self._gradients, wanted, [0], False),
            )
            return _Derived(signature, inputs, derive, (0,), tuple(inputs[k] for k in wanted))
        if self.reduces and method != "__call__":
            raise TypeError(
                f"{name} has a reduction or adds an axis, so it has no "
                f"{method}; use {name}.backward(g, x=x)"
            )
        return _Derived(
            signature, *of_activation(method, [*names, *others], self.formula), (), (0,)
        )

    def _fused(self, others: Sequence[str]) -> _Derived:
        arguments, results = (*self._data(), OUT, WHERE_TO_WRITE), tuple(self._values(RESULT))
        signature = Signature("", arguments, 0, results, 0, together=True)
        return _Derived(
            signature, [*self.operands, *others], self.formula, (), (*range(len(results)),)
        )

    def _backward(
        self,
        others: Sequence[str],
        wanted: Sequence[str],
        given: tuple[int, ...],
        with_values: bool,
    ) -> _Derived:
        """It takes the gradient of each given result, an out for each wanted one, and the data."""
        lone = "the result's g" if "g" in self.header.arguments else "g"
        incoming = [Argument(f"g[{k}]" if self.several else lone, Role.GRADIENT) for k in given]
        outs = [OUT._replace(name=f"out[{name!r}]") for name in wanted]
        values = self._values(Result("value")) * with_values
        results = [Result(n, out.name, gradient_of=n) for n, out in zip(wanted, outs, strict=True)]
        return _Derived(
            Signature(
                "", (*incoming, *outs, *self._data()), 0, (*values, *results), 0, together=True
            ),
            [*self.operands, *others, *(each.name for each in incoming)],
            partial(self._gradients, [*map(self.operands.index, wanted)], given, with_values),
            given,
            (*range(len(values)), *wanted),
        )
