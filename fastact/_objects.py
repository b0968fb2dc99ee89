"""The public functions as objects, built from their declarations. The reference has its own set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._binding.arrays import is_plain
from ._binding.form import Form
from ._binding.function import Function
from ._functions import DECLARATIONS
from ._functions.activations import ACTIVATIONS, DESCRIPTIONS
from ._functions.gated import GATES
from ._functions.names import find_activation, find_gated
from ._functions.text import docstring, public_arguments
from ._functions.vocabulary import REQUIRED, Declaration, Role, Signature
from ._runtime.caching import cached

if TYPE_CHECKING:
    import inspect

# Fills the results of a signature, from its checked arguments and the results' dtype.
Runner = Callable[[Signature, dict[str, Any], list[Any], Any], None]


@cached
def _on_demand(module: str) -> Any:
    """Imported at the first call that needs it. An import statement would slow every later one."""
    return import_module(f".{module}", __package__)


class _Callable(Function):
    @cached_property
    def _unbound(self) -> _Callable:
        """What a lazy task holds, since bound arrays are among its arguments already."""
        return self

    def _call_on_others(self, form: Form, arguments: dict[str, Any], outs: tuple[Any, ...]) -> Any:
        return form.pack(_on_demand("_containers").run(self._unbound, form, arguments, outs))

    def _as_callee(self, form: Form) -> Any:
        return _on_demand("_formula.traced").callee_of(form)

    @property
    def __signature__(self) -> inspect.Signature:
        from inspect import Parameter, Signature

        signature, found = self._form.signature, []
        given = dict(zip((a.name for a in signature.arguments), self._defaults, strict=True))
        for k, argument in enumerate(public_arguments(signature)):
            by_position = k < signature.positional
            kind = Parameter.POSITIONAL_OR_KEYWORD if by_position else Parameter.KEYWORD_ONLY
            default = given[argument.name] if argument.role is Role.PARAMETER else argument.default
            default = Parameter.empty if default is REQUIRED else default
            found.append(Parameter(argument.name, kind, default=default))
        return Signature(found)


class Method(_Callable):
    """Such as `gelu.backward`. It prints, pickles and is copied by way of its function."""

    def __init__(self, owner: PublicFunction, name: str) -> None:
        super().__init__(owner._form_of(name), owner._bound, owner._runner)
        self._owner, self.__name__, self._instance = owner, name, owner._instance
        self.__module__, self.__qualname__ = owner.__module__, f"{owner.name}.{name}"
        self.__doc__ = docstring(self.__qualname__, self._form.signature)
        if owner._bound:
            self._unbound = getattr(owner._unbound, name)

    @property
    def __self__(self) -> PublicFunction:
        return self._owner if self._instance is None else self._owner._bound_to(self._instance)

    def __repr__(self) -> str:
        return f"{self.__self__!r}.{self.__name__}"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.__self__, self.__name__)


class PublicFunction(_Callable):
    """It prints and pickles as its name in its package."""

    def __init__(
        self,
        declaration: Declaration,
        package: str,
        runner: Runner | None,
        bound: Mapping[str, Any] = {},
        forms: dict[str, Form] | None = None,
    ) -> None:
        self.name = self.__name__ = self.__qualname__ = declaration.name
        self.__module__ = self._package = package
        self._declaration, self._bound, self._forms = declaration, dict(bound), forms or {}
        super().__init__(self._form_of("__call__"), self._bound, runner)
        self.__doc__ = docstring(self.name, self._form.signature, declaration)
        if not isinstance(self, Activation):  # there are many of those, so theirs wait to be used
            for method in declaration.methods.keys() - {"__call__"}:
                setattr(self, method, Method(self, method))

    def _form_of(self, method: str) -> Form:
        if method not in self._forms:
            owner = self.name if method == "__call__" else f"{self.name}.{method}"
            signature = self._declaration.methods[method]
            if signature.second_of:
                signature = _on_demand("_formula.traced").built_in(self.name, method)
            self._forms[method] = Form(owner, signature)
        return self._forms[method]

    def __repr__(self) -> str:
        return f"{self.__module__}.{self.name}"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self.name


class GatedUnit(PublicFunction):
    """activation(gate) * up, and its gradients."""


class Activation(PublicFunction):
    """An elementwise activation and its gradients. `fastact.get` finds one by name."""

    @cached_property
    def grad(self) -> Method:
        """The derivative f'(x). It takes the same arguments as the activation itself."""
        return Method(self, "grad")

    @cached_property
    def grad2(self) -> Method:
        """The second derivative f''(x). It takes the same arguments as the activation itself."""
        return Method(self, "grad2")

    @cached_property
    def backward(self) -> Method:
        """g * f'(x) in one pass, from the input x or, if `accepts_y`, from the output y."""
        return Method(self, "backward")

    @cached_property
    def backward_with_params(self) -> Callable[..., Any]:
        """`backward`, and a dict of each parameter's gradient in that parameter's shape."""
        if "backward_with_params" in self._declaration.methods:
            return Method(self, "backward_with_params")
        return self._nothing_to_learn

    def _nothing_to_learn(self, *args: Any, **keywords: Any) -> Any:
        """This activation has no learnable parameters; use `backward`."""
        raise TypeError(f"{self.name} has no learnable parameters; use backward")

    _nothing_to_learn.__name__ = "backward_with_params"  # a method pickles by its name

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value: the one bound by `fastact.get`, or its default."""
        pairs = zip(self._form.signature.arguments, self._defaults, strict=True)
        return {
            a.name: value
            for a, value in pairs
            if a.role is Role.PARAMETER and value is not REQUIRED
        }

    @property
    def accepts_y(self) -> bool:
        """Whether `backward` can work from the output, with the parameters that are bound."""
        if self._form.signature.is_formula:
            return False
        entry = DESCRIPTIONS[self.name]
        if name := entry.from_y_unless_negative:
            slope = self.params[name]
            if not is_plain(slope):
                slope = _on_demand("_containers").present_values(slope, name)
            return not np.any(np.less(slope, 0))
        return entry.from_y

    def _rebound(self, params: Mapping[str, Any]) -> Self:
        """This activation with more parameters bound."""
        names = [a.name for a in self._form.signature.arguments if a.role is Role.PARAMETER]
        for name in params.keys() - names:
            raise TypeError(
                f"{self.name} has no parameter {name!r}; it has {', '.join(names) or 'none'}"
            )
        bound = type(self)(
            self._declaration, self._package, self._runner, self._bound | dict(params), self._forms
        )
        bound._unbound = self._unbound
        return bound

    def _with(self, params: Mapping[str, Any]) -> Activation:
        """The same, once they have been checked."""
        bound = self._rebound(params)
        # A container may be lazy, or hide anything under a mask: each call checks it instead.
        if all(map(is_plain, values := bound.params.values())):
            bound(np.empty((0, *np.broadcast_shapes(*map(np.shape, values)))))
        return bound

    def _handle(self) -> Any:
        """What `get` finds it by."""
        return self.name

    def __repr__(self) -> str:
        if not self._bound:
            return super().__repr__()
        settings = "".join(f", {name}={value!r}" for name, value in self._bound.items())
        return f"{self._package}.get({self._handle()!r}{settings})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if not self._bound:
            return super().__reduce__()
        return partial(import_module(self._package).get, self._handle(), **self._bound), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Activation:
        from copy import deepcopy

        return self._with(deepcopy(self._bound, memo)) if self._bound else self


def build(package: str, runner: Runner | None = None) -> dict[str, Any]:
    """The public names that fastact and its reference have in common."""
    kinds = dict.fromkeys(DESCRIPTIONS, Activation) | dict.fromkeys(GATES, GatedUnit)
    functions: dict[str, Any] = {
        name: kinds.get(name, PublicFunction)(declaration, package, runner)
        for name, declaration in DECLARATIONS.items()
    }

    named_formulas: dict[str, Activation] = {}
    units: dict[str, GatedUnit] = {name: functions[name] for name in GATES}

    def named_formula(name: str) -> Activation:
        made = _on_demand("_named_formulas").make(name, package, runner)
        return named_formulas.setdefault(name, made)

    def get(name: str | Activation, /, **params: Any) -> Activation:
        """An activation, or the one of this name, with any parameters bound for all its methods.

        Letter case, `_` and `-` are ignored, and the names in torch, JAX, Keras, timm and Hugging
        Face configs are known. An array is bound by reference, so updating it in place trains it.
        """
        if isinstance(name, Activation):
            return name._with(params) if params else name
        name, implied = find_activation(name)
        found: Activation = functions.get(name) or named_formulas.get(name) or named_formula(name)
        return found._with(implied | params) if implied or params else found

    def get_gated(name: str | Activation, /) -> GatedUnit:
        """The unit activation(gate) * up, for any activation or its name: "silu" gives `swiglu`.

        It also knows the units' own names, and T5's, where "gated-gelu" is `geglu_tanh`.
        """
        if isinstance(name, Activation):
            made: GatedUnit = _on_demand("_gating").unit_of(name)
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
        made: Activation = _on_demand("_api.formulas").make("activation", function, package, runner)
        return made

    def fuse(function: Callable[..., Any], /) -> Any:
        """Makes a formula of several arrays, with one result or a tuple of them, a single pass.

        The arguments broadcast together and promote as in NumPy. The result has `backward`.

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
        return _on_demand("_api.formulas").make("fuse", function, package, runner)

    def restore_formula(stored: dict[str, Any], /) -> Any:
        """Makes a formula again from what its pickle holds. Only pickle needs to call this."""
        return _on_demand("_api.formulas").restore(stored, package, runner)

    makers = get, get_gated, activation, fuse, restore_formula
    for each in makers:  # a pickle finds each in its package
        each.__module__, each.__qualname__ = package, each.__name__
    named = {each.__name__: each for each in (Activation, GatedUnit, *makers)}
    return {"ACTIVATIONS": ACTIVATIONS, **named, **functions}
