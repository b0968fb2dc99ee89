"""The public functions as objects, built from their declarations. The reference has its own set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    import inspect

# Fills the results of a signature, from its checked arguments and the results' dtype.
Runner = Callable[[Signature, dict[str, Any], list[Any], Any], None]

_FORMS: dict[tuple[str, str], Form] = {}


def _form(name: str, method: str) -> Form:
    if (name, method) not in _FORMS:
        owner = name if method == "__call__" else f"{name}.{method}"
        _FORMS[name, method] = Form(owner, DECLARATIONS[name].methods[method])
    return _FORMS[name, method]


@cache
def _containers() -> Any:
    """Imported at the first call that needs it. An import statement would slow every later one."""
    return import_module("._containers", __package__)


class _Callable(Function):
    @cached_property
    def _unbound(self) -> _Callable:
        """What a lazy task holds, since bound arrays are among its arguments already."""
        return self

    def _call_on_others(self, form: Form, arguments: dict[str, Any], outs: tuple[Any, ...]) -> Any:
        return form.pack(_containers().run(self._unbound, form, arguments, outs))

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
        super().__init__(_form(owner.name, name), owner._bound, owner._runner)
        self.__self__, self.__name__ = owner, name
        self.__module__, self.__qualname__ = owner.__module__, f"{owner.name}.{name}"
        self.__doc__ = docstring(self.__qualname__, self._form.signature)
        if owner._bound:
            self._unbound = getattr(owner._unbound, name)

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
    ) -> None:
        self.name = self.__name__ = self.__qualname__ = declaration.name
        self.__module__, self._declaration, self._bound = package, declaration, dict(bound)
        super().__init__(_form(self.name, "__call__"), self._bound, runner)
        self.__doc__ = docstring(self.name, self._form.signature, declaration)
        if not isinstance(self, Activation):  # there are many of those, so theirs wait to be used
            for method in declaration.methods.keys() - {"__call__"}:
                setattr(self, method, Method(self, method))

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
            argument.name: value for argument, value in pairs if argument.role is Role.PARAMETER
        }

    @property
    def accepts_y(self) -> bool:
        """Whether `backward` can work from the output, with the parameters that are bound."""
        entry = DESCRIPTIONS[self.name]
        if name := entry.from_y_unless_negative:
            slope = self.params[name]
            slopes = slope if is_plain(slope) else _containers().present_values(slope, name)
            return not np.any(np.less(slopes, 0))
        return entry.from_y

    def _with(self, params: Mapping[str, Any]) -> Activation:
        """This activation with more parameters bound."""
        for name in params.keys() - self.params.keys():
            takes = ", ".join(self.params) or "none"
            raise TypeError(f"{self.name} has no parameter {name!r}; it has {takes}")
        bound = type(self)(
            self._declaration, self.__module__, self._runner, self._bound | dict(params)
        )
        bound._unbound = self._unbound
        # A container may be lazy, or hide anything under a mask: each call checks it instead.
        if all(map(is_plain, values := bound.params.values())):
            bound(np.empty((0, *np.broadcast_shapes(*map(np.shape, values)))))
        return bound

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._bound.items())
        return f"{self.__module__}.get({self.name!r}{settings})" if settings else super().__repr__()

    def __reduce__(self) -> str | tuple[Any, ...]:
        if not self._bound:
            return self.name
        return partial(import_module(self.__module__).get, self.name, **self._bound), ()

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

    def get(name: str, /, **params: Any) -> Activation:
        """The activation of this name, with any parameters bound for all its methods.

        Letter case, `_` and `-` are ignored, and the names in torch, JAX, Keras and Hugging Face
        configs are known. An array is bound by reference, so updating it in place trains it.
        """
        name, implied = find_activation(name)
        found: Activation = functions[name]
        return found._with(implied | params) if implied or params else found

    def get_gated(name: str, /) -> GatedUnit:
        """The gated unit of this name, or the one whose gate has it: "silu" gives `swiglu`."""
        found: GatedUnit = functions[find_gated(name)]
        return found

    for finder in (get, get_gated):  # a pickle finds each in its package
        finder.__module__, finder.__qualname__ = package, finder.__name__
    named = {each.__name__: each for each in (Activation, GatedUnit, get, get_gated)}
    return {"ACTIVATIONS": ACTIVATIONS, **named, **functions}
