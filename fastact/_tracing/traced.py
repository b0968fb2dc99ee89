"""A traced function's declaration: its signatures, and the formula behind each."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from .._binding.form import Form
from .._binding.function import Function
from .._functions import kernel_operands
from .._functions.elementwise import Description
from .._functions.vocabulary import (
    OUT,
    REQUIRED,
    RESULT,
    WHERE_TO_WRITE,
    Argument,
    Declaration,
    Result,
    Role,
    Signature,
)
from .derivative import gradients, slope
from .graph import Formula
from .program import Plan, plan
from .symbol import Symbol, Trace, unknown_word

MOST_INPUTS, MOST_RESULTS = 20, 8
_INPUT = "It broadcasts with the other arguments."
_PARAMETER = "It never changes the result's dtype."


class Recipe(NamedTuple):
    """All that tracing learns of a function."""

    name: str
    text: str
    defaults: dict[str, Any]  # for every argument, in order
    positional: int
    formula: Formula
    several: bool  # it returns a tuple


class Traced:
    """A signature's formula, which is derived when it is first needed."""

    def __init__(self, inputs: Sequence[str], derive: Callable[[], Formula]) -> None:
        self.inputs, self._derive = tuple(inputs), derive

    @cached_property
    def formula(self) -> Formula:
        return self._derive()

    def plan(self, signature: Signature, small: int, in_place: bool, room: int) -> Plan:
        """`small` has a bit for each of the kernel's operands."""
        operands = kernel_operands(signature)
        inputs = [operands.index(name) for name in self.inputs]
        outputs = [operands.index(result.name) for result in signature.results]
        are_small = [bool(small >> k & 1) for k in inputs]
        return plan(self.formula, inputs, outputs, are_small, in_place, room)


def trace(function: Callable[..., Any], reserved: Sequence[str]) -> Recipe:
    if not callable(function):
        raise TypeError(f"only a function can be traced, not {type(function).__name__}")
    name = getattr(function, "__name__", "formula")
    given = inspect.signature(function).parameters.values()
    for each in given:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise TypeError(f"{name} must name each of its arguments, but has {each}")
        if each.name in reserved or each.name.startswith("_"):
            raise ValueError(f"{name} cannot have an argument called {each.name!r}; rename it")
        if each.default is None or isinstance(each.default, str):
            raise TypeError(
                f"{name}'s arguments are all numbers or arrays, so it cannot have {each}"
            )
    positional = sum(each.kind is not each.KEYWORD_ONLY for each in given)
    if not (positional and len(given) <= MOST_INPUTS):
        raise ValueError(
            f"{name} must take from 1 to {MOST_INPUTS} arguments, the first by position"
        )

    graph = Trace(len(given))
    symbols = {each.name: Symbol(graph, k) for k, each in enumerate(given)}
    by_position = [symbols.pop(each.name) for each in list(given)[:positional]]
    returned = function(*by_position, **symbols)
    results = returned if isinstance(returned, tuple) else (returned,)
    if isinstance(returned, list):
        raise TypeError(f"{name} returns a list; several results must be a tuple")
    if returned is None or (results is returned and not 2 <= len(results) <= MOST_RESULTS):
        raise ValueError(f"{name} must return a result, or a tuple of 2 to {MOST_RESULTS}")
    defaults = {
        each.name: REQUIRED if each.default is each.empty else each.default for each in given
    }
    formula = graph.formula([graph.number(result) for result in results])
    text = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
    return Recipe(name, text, defaults, positional, formula, isinstance(returned, tuple))


def interpreted(
    signature: Signature, inputs: Sequence[str], derive: Callable[[], Formula]
) -> Signature:
    """The signature, run as a program of the formula that `derive` gives."""
    # Operands are found by name, and no argument's starts with an underscore.
    results = tuple(each._replace(name=f"_{k}") for k, each in enumerate(signature.results))
    return signature._replace(kernel="interpret", results=results, traced=Traced(inputs, derive))


def _whole_kernel(formula: Formula) -> str | None:
    """A built-in of the formula's own arguments has a loop, and needs no interpreter."""
    word, operands, _ = formula.nodes[formula.results[0]]
    lone = word.endswith(("_value", "_grad")) and operands == tuple(range(formula.arity))
    return word if lone else None


def declare_activation(recipe: Recipe) -> Declaration:
    """It has the signatures of a built-in one with the same parameters."""
    formula, names = recipe.formula, list(recipe.defaults)[1:]
    if recipe.several:
        raise ValueError(f"{recipe.name} returns a tuple; for several results, use fastact.fuse")
    if taken := {"x", "y", "g"}.intersection(names):
        raise ValueError(f"{recipe.name} cannot have a parameter called {min(taken)!r}; rename it")
    parameters = tuple(
        Argument(name, Role.PARAMETER, recipe.defaults[name], _PARAMETER) for name in names
    )
    model = Description(recipe.name, "", "", "", parameters, learnable=bool(names))
    inputs = ["x", *names]
    derivations = {
        "__call__": (inputs, lambda: formula),
        "grad": (inputs, lambda: slope(formula)),
        "backward": ([*inputs, "g"], lambda: gradients(formula, [0], [0])),
        "backward_with_params": (
            [*inputs, "g"],
            lambda: gradients(formula, range(len(inputs)), [0]),
        ),
    }
    methods = {
        method: interpreted(signature, *derivations[method]) if method in derivations else signature
        for method, signature in model.declaration().methods.items()
    }
    for method in ("__call__", "grad"):
        methods[method] = methods[method]._replace(positional=recipe.positional)
    if kernel := _whole_kernel(formula):
        methods["__call__"] = methods["__call__"]._replace(kernel=kernel)
    return Declaration(recipe.name, recipe.text, "", methods)


def second_derivative(declaration: Declaration, signature: Signature) -> Signature:
    """No kernel has it. It is the derivative of the slope, as a program."""
    first = declaration.methods[str(signature.second_of)]
    inputs = [a.name for a in signature.arguments if a.role <= Role.PARAMETER]

    def derive() -> Formula:
        if first.traced:
            return slope(first.traced.formula)
        graph = Trace(len(inputs))
        return slope(graph.formula([graph.apply(first.kernel, *range(len(inputs)))]))

    return interpreted(signature._replace(positional=first.positional), inputs, derive)


def _inputs(recipe: Recipe) -> list[Argument]:
    return [Argument(name, Role.DATA, default, _INPUT) for name, default in recipe.defaults.items()]


def declare_fused(recipe: Recipe) -> Declaration:
    results = (RESULT,) * len(recipe.formula.results)
    arguments = (*_inputs(recipe), OUT, WHERE_TO_WRITE)
    call = Signature("", arguments, recipe.positional, results, 0, together=True)
    call = interpreted(call, list(recipe.defaults), lambda: recipe.formula)
    return Declaration(recipe.name, recipe.text, "", {"__call__": call})


def fused_backward(recipe: Recipe, wanted: Sequence[str], given: Sequence[int]) -> Signature:
    """By position it takes the gradient of each given result, and an out for each wanted one."""
    lone = "the result's g" if "g" in recipe.defaults else "g"
    incoming = [Argument(f"g[{k}]" if recipe.several else lone, Role.GRADIENT) for k in given]
    outs = [OUT._replace(name=f"out[{name!r}]") for name in wanted]
    results = tuple(
        Result(name, out.name, gradient_of=name) for name, out in zip(wanted, outs, strict=True)
    )
    names = list(recipe.defaults)
    backward = Signature(
        "", (*incoming, *outs, *_inputs(recipe)), len(given) + len(outs), results, 0, together=True
    )
    inputs = [*names, *(each.name for each in incoming)]
    places = [names.index(name) for name in wanted]
    return interpreted(backward, inputs, lambda: gradients(recipe.formula, places, given))


def _check_numbers(function: Function, form: Form, arguments: Mapping[str, Any]) -> None:
    """A built-in checks the parameters that are fixed, with valid stand-ins for the rest."""
    declared = form.signature.arguments
    fixed = {name: value for name, value in arguments.items() if not isinstance(value, Symbol)}
    stand_ins = {
        a.name: a.default if a.role is Role.PARAMETER and a.default is not REQUIRED else 0.0
        for a in declared
    }
    for low in declared:
        if low.at_most:
            either = fixed.get(low.name, fixed.get(low.at_most, low.default))
            stand_ins[low.name] = stand_ins[low.at_most] = either
    function._compute(form, stand_ins | fixed, (None,))


def _through_kernel(
    graph: Trace, owner: str, signature: Signature, arguments: Mapping[str, Any]
) -> list[Any]:
    """The results of a built-in function, as words."""
    data = [arguments[a.name] for a in signature.arguments if a.role is Role.DATA]
    g = [arguments[a.name] for a in signature.arguments if a.role is Role.GRADIENT]
    parameters = [arguments[a.name] for a in signature.arguments if a.role is Role.PARAMETER]
    name, _, form = signature.kernel.rpartition("_")
    if (
        signature.source
        or signature.halves
        or form not in ("value", "grad", "backward", "gated")
        or name.endswith("_gated")
    ):
        raise unknown_word(f"fastact.{owner}")
    word = f"{name}_{'value' if form in ('value', 'gated') else 'grad'}"
    result = graph.word(word, data[0], *parameters)
    for factor in (*data[1:], *g):
        result = result * factor
    return [result]


def call_on_symbols(
    function: Function, form: Form, arguments: Mapping[str, Any], outs: Sequence[Any]
) -> list[Any]:
    """A call to one of fastact's functions from inside a traced one."""
    owner, signature = form.owner, form.signature
    graph = next(value.trace for value in arguments.values() if isinstance(value, Symbol))
    if any(out is not None for out in outs):
        raise unknown_word("out=")
    if signature.chooses and arguments["where"] is not None and arguments["where"] is not True:
        raise unknown_word("where=")
    if not signature.traced:
        graph.count()
        results = _through_kernel(graph, owner, signature, arguments)
        _check_numbers(function, form, arguments)
        return results
    if any(result.gradient_of for result in signature.results):
        raise unknown_word(f"{owner}, which sums its gradients")
    formula = signature.traced.formula
    graph.count(sum(bool(node.operands) for node in formula.nodes))
    inputs = [graph.number(arguments[name]) for name in signature.traced.inputs]
    places = graph.replay(formula, inputs)
    if signature.second_of:  # a built-in's is traced too, but its parameters have domains
        _check_numbers(function, form, arguments)
    return [Symbol(graph, places[k]) for k in formula.results]
