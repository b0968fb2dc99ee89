"""The public functions as objects, built from their declarations. The reference has its own set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._binding.arrays import is_plain
from .._binding.form import Form
from .._binding.function import Function
from .._functions.activations import DESCRIPTIONS
from .._functions.text import docstring, public_arguments
from .._functions.vocabulary import REQUIRED, Declaration, Role, Signature
from .._runtime.caching import cached

if TYPE_CHECKING:
    import inspect

# Fills the results of a signature, from its checked arguments and the results' dtype.
Runner = Callable[[Signature, dict[str, Any], list[Any], Any], None]


class Package:
    """fastact, or its reference: where an object is found by name, and what computes for it."""

    def __init__(self, name: str, runner: Runner | None = None) -> None:
        self.name, self.runner = name, runner
        self.public: dict[str, Any] = {}


@cached
def _containers() -> Any:
    """Imported at the first call that needs it. An import statement would slow every later one."""
    from .. import _containers

    return _containers


class _Callable(Function):
    @cached_property
    def _unbound(self) -> _Callable:
        """What a lazy task holds, since bound arrays are among its arguments already."""
        return self

    def _call_on_others(self, form: Form, arguments: dict[str, Any], outs: tuple[Any, ...]) -> Any:
        return form.pack(_containers().run(self._unbound, form, arguments, outs))

    @staticmethod
    @cached
    def _way_for(cls: type) -> Any:
        return _containers().way_for(cls)

    def _as_callee(self, form: Form) -> Any:
        from .._formula.callees import callee_of

        return callee_of(form)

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
        package: Package,
        bound: Mapping[str, Any] = {},
        forms: dict[str, Form] | None = None,
    ) -> None:
        self.name = self.__name__ = self.__qualname__ = declaration.name
        self.__module__, self._package = package.name, package
        self._declaration, self._bound, self._forms = declaration, dict(bound), forms or {}
        super().__init__(self._form_of("__call__"), self._bound, package.runner)
        self.__doc__ = docstring(self.name, self._form.signature, declaration)
        if not isinstance(self, Activation):  # there are many of those, so theirs wait to be used
            for method in declaration.methods.keys() - {"__call__"}:
                setattr(self, method, Method(self, method))

    def _form_of(self, method: str) -> Form:
        if method not in self._forms:
            owner = self.name if method == "__call__" else f"{self.name}.{method}"
            signature = self._declaration.methods[method]
            if signature.second_of:
                from .._formula.traced import built_in

                signature = built_in(self.name, method)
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
        hint = ", or make one an argument" if self._form.signature.is_formula else ""
        raise TypeError(f"{self.name} has no learnable parameters; use backward{hint}")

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
                slope = _containers().present_values(slope, name)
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
            self._declaration, self._package, self._bound | dict(params), self._forms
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
        return f"{self._package.name}.get({self._handle()!r}{settings})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if not self._bound:
            return super().__reduce__()
        return partial(self._package.public["get"], self._handle(), **self._bound), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Activation:
        from copy import deepcopy

        return self._with(deepcopy(self._bound, memo)) if self._bound else self
