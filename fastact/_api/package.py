"""The public names, built from the declarations.

Formulas are imported when one is first made, since most programs would wait for them in vain.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._binding.tape import stop_gradient
from .._functions import DECLARATIONS
from .._functions.activations import ACTIVATIONS, DESCRIPTIONS
from .._functions.gated import GATES
from .._functions.names import find_activation, find_gated
from .objects import Activation, GatedUnit, Package, PublicFunction, Runner

_NUMBERS, _MOST_REMEMBERED = frozenset([int, float]), 256


def build(module: str, runner: Runner | None = None) -> dict[str, Any]:
    """The public names that fastact and its reference have in common."""
    package = Package(module, runner)
    kinds = dict.fromkeys(DESCRIPTIONS, Activation) | dict.fromkeys(GATES, GatedUnit)
    functions: dict[str, Any] = {
        name: kinds.get(name, PublicFunction)(declaration, package)
        for name, declaration in DECLARATIONS.items()
    }

    named_formulas: dict[str, Activation] = {}
    remembered: dict[Any, Activation] = {}  # since some programs call `get` at every step
    units: dict[str, GatedUnit] = {name: functions[name] for name in GATES}

    def named_formula(name: str) -> Activation:
        from .named import make

        return named_formulas.setdefault(name, make(name, package))

    def find(name: str | Activation, params: dict[str, Any]) -> Activation:
        if isinstance(name, Activation):
            return name._with(params) if params else name
        name, implied = find_activation(name)
        found: Activation = functions.get(name) or named_formulas.get(name) or named_formula(name)
        return found._with(implied | params) if implied or params else found

    def get(name: str | Activation, /, **params: Any) -> Activation:
        """An activation, or the one of this name, with any parameters bound for all its methods.

        Letter case, `_` and `-` are ignored, and the names in torch, JAX, Keras, timm and Hugging
        Face configs are known. An array is bound by reference, so updating it in place trains it.
        """
        if type(name) is not str:
            return find(name, params)
        key: Any = name
        for parameter, value in params.items():
            if type(value) not in _NUMBERS:
                return find(name, params)
            key = key, parameter, type(value), value or repr(value)  # since -0.0 == 0.0 == 0
        if (found := remembered.get(key)) is not None:
            return found
        if len(remembered) >= _MOST_REMEMBERED:
            remembered.clear()
        return remembered.setdefault(key, find(name, params))

    def get_gated(name: str | Activation, /) -> GatedUnit:
        """The unit activation(gate) * up, for any activation or its name: "silu" gives `swiglu`.

        It also knows the units' own names, and T5's, where "gated-gelu" is `geglu_tanh`.
        """
        if isinstance(name, Activation):
            from .gated import unit_of

            made: GatedUnit = unit_of(name)
            return made
        name = find_gated(name)
        return units.get(name) or units.setdefault(name, get_gated(get(name)))

    def activation(function: Callable[..., Any], /) -> Activation:
        """Makes a formula in NumPy's words an activation: one pass, with its derivative worked out.

        Its first argument is x. The others are parameters: numbers, or arrays that broadcast to x.

        Examples
        --------
        >>> import numpy as np, fastact as fa
        >>> @fa.activation
        ... def snake(x, alpha=1.0):
        ...     return x + np.sin(alpha * x) ** 2 / alpha
        >>> x = np.linspace(-3, 3, 7)
        >>> dx, d_params = snake.backward_with_params(np.ones(7), x=x, alpha=0.5)
        """
        from .formulas import make

        made: Activation = make("activation", function, package)
        return made

    def fuse(function: Callable[..., Any], /) -> Any:
        """Makes a formula of several arrays, with one result or a tuple of them, a single call.

        The arguments broadcast together and promote as in NumPy, and it may reduce along axes.
        The result has `backward` and `value_and_grad`.

        Examples
        --------
        >>> import numpy as np, fastact as fa
        >>> @fa.fuse
        ... def rotate(a, b, cos, sin):
        ...     return a * cos - b * sin, a * sin + b * cos
        >>> a, b = np.ones((2, 4))
        >>> a, b = rotate(a, b, 0.6, 0.8, out=(a, b))
        >>> gradients = rotate.backward((a, b), a=a, b=b, cos=0.6, sin=0.8, wrt=("a", "b"))
        """
        from .formulas import make

        return make("fuse", function, package)

    def restore_formula(stored: dict[str, Any], /) -> Any:
        """Makes a formula again from what its pickle holds. Only pickle needs to call this."""
        from .formulas import restore

        return restore(stored, package)

    makers = get, get_gated, activation, fuse, restore_formula
    for each in makers:  # a pickle finds each in its package
        each.__module__, each.__qualname__ = module, each.__name__
    named = {each.__name__: each for each in (Activation, GatedUnit, stop_gradient, *makers)}
    package.public |= {"ACTIVATIONS": ACTIVATIONS, **named, **functions}
    return package.public
