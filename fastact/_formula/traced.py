"""The signatures that run as programs, and the formula behind each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._binding.definition import remember
from .._binding.form import Form
from .._binding.function import Function
from .._binding.tape import unknown_word
from .._functions import DECLARATIONS, kernel_operands
from .._functions.activation_words import GRAD, VALUE, word_for
from .._functions.elementwise import Description
from .._functions.vocabulary import Argument, Engine, Role, Signature
from .._runtime.caching import cached
from . import derivatives
from .graph import Formula, Graph
from .lowering import Kinds
from .plan import plan
from .values import Value

Derive = Callable[[Kinds], Formula]

# For an activation's methods: what each takes after the inputs, and its formula from theirs.
_METHODS: dict[str, tuple[tuple[str, ...], Callable[[Formula], Formula]]] = {
    "__call__": ((), lambda formula: formula),
    "grad": ((), derivatives.slope),
    "grad2": ((), derivatives.curvature),
    "backward": (("g",), partial(derivatives.gradients, wanted=[0], given=[0])),
    "gated": (("up",), derivatives.gated),
    "gated.backward": (("up", "g"), derivatives.gated_gradients),
}


class ParameterCheck:
    """Raises what a built-in activation would for these parameters."""

    def __init__(self, activation: str) -> None:
        self.form = Form(activation, DECLARATIONS[activation].methods["__call__"])
        self._function = Function(self.form, {}, None)

    def __call__(self, parameters: Sequence[Any], dtype: Any) -> None:
        nothing = np.empty((0, *np.broadcast_shapes(*map(np.shape, parameters))), dtype)
        self._function(nothing, *parameters)


@cached
def parameter_check(activation: str) -> ParameterCheck:
    return ParameterCheck(activation)


class Traced:
    """A signature's formula, which is derived when it is first needed.

    It is also what stands for the signature among the steps of another formula. For that, it has
    the `positions` of its inputs among the arguments, its `size` in steps, and an `origin`: a
    built-in's name, or a recording and a method.
    """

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
        self.checked: tuple[str, Sequence[int]] | None = None  # a built-in, and its parameters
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

    def plan(self, signature: Signature, call: dict[str, int], room: int) -> tuple[Any, ...]:
        """A `Plan`, and the signature of any built-in whose loop would do. Of the `call`, `small`,
        `booleans` and `numbers` have a bit for each of the kernel's operands."""
        operands = kernel_operands(signature)
        inputs = [operands.index(name) for name in self.inputs]
        outputs = [operands.index(result.name) for result in signature.results]
        small, booleans, numbers = (
            frozenset(i for i, k in enumerate(inputs) if call[key] >> k & 1)
            for key in ("small", "booleans", "numbers")
        )
        formula = self.formula(Kinds(booleans, numbers, bool(call["single"])))
        checks = formula.checks if signature.checks_values else ()
        checks = tuple(check for check in checks if not _always_passes(formula, *check))
        are_small = [i in small for i in range(len(inputs))]
        made = plan(
            formula._replace(checks=checks),
            *(inputs, outputs, self._numbers, are_small, bool(call["in_place"]), room),
        )
        made = made._replace(checks=[(parameter_check(name), p) for name, p in made.checks])  # type: ignore[misc]
        in_order = outputs + inputs == [*range(1 + len(inputs))] and not signature.together
        return *made, _lone_built_in(formula) if in_order else None


def _always_passes(formula: Formula, activation: str, parameters: Sequence[int]) -> bool:
    if any(formula.nodes[k].word != "constant" for k in parameters):
        return False
    try:
        parameter_check(activation)([formula.nodes[k].value for k in parameters], np.float32)
    except ValueError:
        return False
    return True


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
        kernel="interpret", engine=Engine.PROGRAM, results=results, instead=None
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


def callee_of(form: Form) -> Traced:
    """What stands for a call of this form among a formula's steps."""
    signature = form.signature
    if any(result.gradient_of for result in signature.results) or signature.gives_dict:
        raise unknown_word(f"{form.owner}, which sums its gradients")
    if signature.traced is None and signature.as_step:
        signature = built_in(*signature.as_step)
    if signature.traced is None:
        raise unknown_word(f"fastact.{form.owner}")
    traced: Traced = signature.traced
    return traced
