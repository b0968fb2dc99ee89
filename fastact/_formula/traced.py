"""The signatures that run as programs, and the formula behind each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .._binding.definition import remember
from .._functions import DECLARATIONS, kernel_operands
from .._functions.activation_words import GRAD, VALUE, word_for
from .._functions.elementwise import Description
from .._functions.vocabulary import Argument, Engine, Role, Signature
from .._runtime.caching import cached
from . import derivatives
from .checks import checked_arguments, parameter_check
from .geometry import Pattern
from .graph import CONSTANT, Formula, Graph, needed
from .jobs import jobs_for
from .lowering import Kinds
from .plan import prepared, programs_for
from .values import Value

Derive = Callable[[Kinds], Formula]
CHECKS = "checks"  # in place of a built-in's method

# For an activation's methods: what each takes after the inputs, and its formula from theirs.
_METHODS: dict[str, tuple[tuple[str, ...], Callable[[Formula], Formula]]] = {
    "__call__": ((), lambda formula: formula),
    "grad": ((), derivatives.slope),
    "grad2": ((), derivatives.curvature),
    "backward": (("g",), lambda formula: formula),  # a built-in's and a user's differ
    "gated": (("up",), derivatives.gated),
    "gated.backward": (("up", "g"), derivatives.gated_gradients),
}


class Traced:
    """A signature's formula, which is derived when it is first needed.

    It is also what stands for the signature among the steps of another formula. For that, it has
    the `positions` of its inputs among the arguments, its `size` in steps, and an `origin`: a
    built-in's name, or a recording, and a method.
    """

    checked: tuple[str, Sequence[int]] | None = None  # a built-in, and its parameters
    arrange: Any = None  # if it reduces: from the operands' shapes to an `Arrangement`
    reduced_inputs: Sequence[set[str]] = ()  # the inputs that each reduction depends on
    habits: frozenset[str] = frozenset()  # of its reductions

    def __init__(
        self,
        signature: Signature,
        inputs: Sequence[str],
        derive: Derive,
        origin: Any,
        size: int = 1,
        numbers: int = 0,
    ) -> None:
        names = [argument.name for argument in signature.arguments]
        self.inputs, self.positions = tuple(inputs), tuple(map(names.index, inputs))
        self.origin, self.size, self.results = origin, size, len(signature.results)
        self.casts, self.widest = tuple(each.dtype for each in signature.results), signature.widest
        self._derive, self._numbers = derive, numbers
        self._formulas: dict[Kinds, Formula] = {}

    def formula(self, kinds: Kinds) -> Formula:
        return self._formulas.get(kinds) or remember(self._formulas, kinds, self._derive(kinds))

    def may_refuse(self, operands: Iterable[Any]) -> bool:
        """Whether some values of these operands' types would not pass its checks."""
        dtypes = [np.asarray(each).dtype for each in operands]
        if any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes):
            return True
        return bool(self.formula(Kinds(booleans=frozenset(range(len(self.inputs))))).checks)

    def plan(
        self,
        signature: Signature,
        call: dict[str, int],
        exponents: dict[int, float],
        arrangement: Any,
        room: int,
    ) -> tuple[Any, ...]:
        """A `Preparation`; the places of the operands that are exponents; and then the hoisted and
        the main programs, and any built-in whose loop would do. With an `arrangement`, those three
        are instead the jobs and their temporaries.

        Of the `call`, `small`, `booleans`, `integers` and `numbers` have a bit for each of the
        kernel's operands. `exponents` has the short ones' values."""
        operands = kernel_operands(signature)
        inputs = [operands.index(name) for name in self.inputs]
        outputs = [operands.index(result.name) for result in signature.results]
        small, booleans, integers, numbers = (
            frozenset(i for i, k in enumerate(inputs) if call[key] >> k & 1)
            for key in ("small", "booleans", "integers", "numbers")
        )
        short = tuple((inputs.index(place), value) for place, value in exponents.items())
        pattern = arrangement and arrangement.pattern
        formula = self.formula(
            Kinds(booleans, numbers, bool(call["single"]), short, integers, pattern)
        )
        checks = formula.checks if signature.checks_values else ()
        whole = formula._replace(checks=tuple(c for c in checks if not always_passes(formula, *c)))
        if pattern:
            _check_parameters(whole, pattern)
        first, rest = prepared(whole, inputs, self._numbers)
        first = first._replace(checks=[(parameter_check(key), p) for key, p in first.checks])
        powers = {node.operands[1] for node in formula.nodes if node.word == "power"}
        places = [place for k, place in enumerate(inputs) if k in powers]
        if pattern:
            taken = list(zip(inputs, pattern.inputs, strict=True))
            made = list(zip(outputs, arrangement.extents, strict=True))
            return (
                first,
                places,
                *jobs_for(rest, taken, made, len(operands), bool(call["in_place"])),
            )
        are_small = [i in small for i in range(len(inputs))]
        programs = programs_for(rest, inputs, outputs, are_small, bool(call["in_place"]), room)
        in_order = outputs + inputs == [*range(1 + len(inputs))] and not signature.together
        return first, places, *programs, _lone_built_in(formula) if in_order else None


def always_passes(formula: Formula, key: str, parameters: Sequence[int]) -> bool:
    if any(formula.nodes[k].word != CONSTANT for k in parameters):
        return False
    try:
        parameter_check(key)([formula.nodes[k].value for k in parameters], np.float32)
    except ValueError:
        return False
    return True


def _check_parameters(formula: Formula, pattern: Pattern) -> None:
    """They are computed before the rest, and so without reductions and with no axes lined up."""
    for key, parameters in formula.checks:
        for beneath in (needed(formula.nodes, [k]) for k in parameters):
            arrays = [k for k in beneath if k < formula.arity and pattern.inputs[k] != (0, True)]
            if len(arrays) > 1 or any(formula.nodes[k].declared.reduces for k in beneath):
                raise TypeError(
                    f"in a formula with reductions, a parameter of {key} can depend on only one "
                    "array, and on no reduction; compute it outside and pass it in"
                )


def _lone_built_in(formula: Formula) -> Signature | None:
    """A built-in of the formula's own arguments has a loop, and needs no interpreter."""
    node = formula.nodes[formula.results[0]]
    method = {VALUE: "__call__", GRAD: "grad"}.get(node.declared.form)
    if not (node.declared.activation and method) or node.operands != tuple(range(formula.arity)):
        return None
    return DECLARATIONS[node.declared.activation].methods[method]


def interpreted(signature: Signature, *traced: Any) -> Signature:
    """The signature, run as a program. The rest are `Traced`'s arguments."""
    # Operands are found by name, and no argument's starts with an underscore.
    results = tuple(each._replace(name=f"_{k}") for k, each in enumerate(signature.results))
    signature = signature._replace(
        kernel="interpret", engine=Engine.PROGRAM, results=results, instead=None, has_shortcut=False
    )
    return signature._replace(traced=Traced(signature, *traced))


def activation_methods(name: str, parameters: Sequence[Argument]) -> dict[str, Signature]:
    """Those of a built-in with these parameters, and those of its gated unit."""
    model = Description(name, "", "", "", tuple(parameters), learnable=True)
    methods = dict(model.declaration().methods)
    for method, count in ("gated", 2), ("gated.backward", 3):
        unit = DECLARATIONS["swiglu"].methods["backward" if count == 3 else "__call__"]
        arguments = (*unit.arguments[:count], *parameters, *unit.arguments[count:])
        methods[method] = unit._replace(arguments=arguments)
    return methods


def of_activation(method: str, others: Sequence[str], derive: Derive) -> tuple[list[str], Derive]:
    """A method's inputs and formula, from the activation's own formula of x and `others`."""
    more, transform = _METHODS[method]
    inputs = ["gate" if method.startswith("gated") else "x", *others, *more]
    return inputs, lambda kinds: transform(derive(kinds))


def owner_of(name: str, method: str) -> str:
    """What errors call a method."""
    if method == "__call__":
        return name
    return f"{name}_{method}" if method.startswith("gated") else f"{name}.{method}"


@cached
def built_in(name: str, method: str) -> Signature:
    """A built-in activation's method as a program, whether or not it has a kernel too."""
    declared = DECLARATIONS[name].methods["__call__"].arguments
    parameters = [argument for argument in declared if argument.role is Role.PARAMETER]
    signature = activation_methods(name, parameters)[method]
    count = 1 + len(parameters)

    def value(kinds: Kinds) -> Formula:
        graph = Graph(count)
        return graph.formula([graph.apply(word_for(name, VALUE), *range(count))])

    def backward(kinds: Kinds) -> Formula:
        graph = Graph(count + 1)
        slope = Value(graph, graph.apply(word_for(name, GRAD), *range(count)))
        return graph.formula([derivatives.slope_times_both(slope, Value(graph, count), 1).node])

    inputs, derive = of_activation(method, [each.name for each in parameters], value)
    made = interpreted(
        signature, inputs, backward if method == "backward" else derive, (name, method)
    )
    made.traced.checked = (name, range(1, count)) if parameters else None
    return made


@cached
def checking(key: str) -> Traced:
    """A step that gives its first operand, and checks the others as a built-in's parameters."""
    signature = parameter_check(key).form.signature
    names = ["x", *(argument.name for argument in checked_arguments(key))]
    made = Traced(signature, names, lambda kinds: Graph(len(names)).formula([0]), (key, CHECKS), 0)
    made.checked = key, range(1, len(names))
    return made
