"""`activation` and `fuse`: the public objects that users' own formulas become."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from types import FunctionType
from typing import Any, NoReturn, Self

from .._binding.definition import Route
from .._binding.function import Bindable, Differentiable
from .._formula import pickles
from .._formula.reads import uses_first_argument_as_object
from .._formula.recording import Header, Recording
from .._functions.vocabulary import REQUIRED
from .._runtime.caching import cached
from .definition import Definition, Recorded, arguments_of, name_of, text_of
from .objects import Activation, Method, Package, PublicFunction


def _found(module: str, path: str) -> Any:
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def _is_in_a_class(function: Any) -> bool:
    *outer, name = getattr(function, "__qualname__", "").split(".")
    return bool(outer) and outer[-1] != "<locals>" and name != "<lambda>"


class _Formula(PublicFunction, Bindable):
    """It pickles by name, as a Python function does. Where another process could not find that
    name, as in a script or a notebook, its steps go along, or else the function itself."""

    _definition: Definition
    _template: Self  # itself, before it was bound to an object

    @classmethod
    def _of(cls, definition: Definition, text: str, module: str, path: str) -> Self:
        made = cls(definition.declaration(text), definition.package)
        made._definition, made._template = definition, made
        made.__module__, made.__qualname__ = module, path
        return made

    def _as_method(self) -> Self | None:
        """A plain function binds to an object too, but one that computes with its first argument
        was not written to."""
        definition, function = self._definition, self._definition.function
        if definition.takes_instance:
            return self
        if "_method" not in vars(self):
            self._method = None
            if (
                isinstance(function, FunctionType)
                and definition.positional > 1
                and not self._bound
                and (
                    uses_first_argument_as_object(function)
                    or (_is_in_a_class(function) and not definition.computes_with_first_argument())
                )
            ):
                self._method = _made(type(self), function, True, self._package)
        return self._method

    @property
    def __self__(self) -> Any:
        if self._instance is None:
            raise AttributeError("__self__")
        return self._instance

    @cached_property
    def undecorated(self) -> Any:
        """The function itself, under a name by which pickle finds it."""
        function = self._definition.function
        if not isinstance(function, FunctionType):
            return function
        parts = function.__code__, function.__globals__, None, function.__defaults__
        twin = FunctionType(*parts, function.__closure__)
        for name in ("__module__", "__name__", "__doc__", "__kwdefaults__", "__dict__"):
            setattr(twin, name, getattr(function, name))
        twin.__qualname__ = f"{self.__qualname__}.undecorated"
        return twin

    def _stored(self) -> dict[str, Any]:
        definition = self._definition
        stored: dict[str, Any] = {
            "format": pickles.FORMAT,
            "decorator": "activation" if definition.is_activation else "fuse",
            "module": self.__module__,
            "path": self.__qualname__,
        }
        if (found := definition.stand_in()) is None:
            function = definition.function
            is_decorated = _found(self.__module__, self.__qualname__) is self
            function = self.undecorated if is_decorated else function
            return stored | {"function": classmethod(function) if self._binds_class else function}
        *recording, fixed = pickles.spelled(found.recording)
        return stored | {
            "text": self._declaration.text,
            "positional": definition.positional,
            "defaults": {k: v for k, v in definition.defaults.items() if v is not REQUIRED},
            "recording": (*recording, fixed or tuple(each.hex() for each in found.numbers)),
            "outside": found.outside or [],
        }

    def _is(self, stored: dict[str, Any], package: Package) -> bool:
        if self._package != package:
            return False
        ours = self._stored()
        if "function" in stored or "function" in ours:
            return ours.get("function") is stored.get("function")
        arrays = [[*each.pop("defaults").items(), *each.pop("outside")] for each in (ours, stored)]
        return ours == stored and [*map(pickle.dumps, arrays[0])] == [*map(pickle.dumps, arrays[1])]

    def _attribute(self) -> str:
        """A bound method's name in its class."""
        owner = self._instance if isinstance(self._instance, type) else type(self._instance)
        members = (pair for cls in owner.__mro__ for pair in vars(cls).items())
        for name, member in members:
            if (
                isinstance(member, _Formula)
                and member._definition.function is self._definition.function
            ):
                return name
        return self.__name__

    def __repr__(self) -> str:
        bound = "" if self._instance is None else f" of {self._instance!r}"
        return f"<fastact formula {self.__qualname__}{bound}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self._instance is not None:
            return getattr, (self._instance, self._attribute())
        if self.__module__ != "__main__" and _found(self.__module__, self.__qualname__) is self:
            return str(self.__qualname__)
        return self._package.public["restore_formula"], (self._stored(),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if self._instance is not None:
            return self._template._bound_to(deepcopy(self._instance, memo))
        function = self._definition.function
        if isinstance(function, FunctionType | pickles.Replay):
            return self
        return _made(type(self), deepcopy(function, memo), False, self._package)


class _MethodOfFormula:
    """Such as `backward`, which is bound to whatever its activation is bound to."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self.__doc__ = name, getattr(Activation, name).__doc__

    def __get__(self, activation: FormulaActivation | None, owner: type | None = None) -> Any:
        if activation is None:
            return self
        if self._name not in activation._declaration.methods:
            return activation._nothing_to_learn
        template = activation._template
        method = vars(template).get(self._name) or template._methods.get(self._name)
        method = method or template._methods.setdefault(self._name, Method(template, self._name))
        if not template._definition.takes_instance:
            vars(template)[self._name] = method
        return method if activation._instance is None else method._bound_to(activation._instance)


class FormulaActivation(Activation, _Formula):
    """An activation that is a user's formula."""

    grad, grad2 = _MethodOfFormula(), _MethodOfFormula()
    backward, backward_with_params = _MethodOfFormula(), _MethodOfFormula()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._methods: dict[str, Method] = {}

    def _with(self, params: Mapping[str, Any]) -> Activation:
        bound = self._template._rebound(params)
        bound._definition, bound._template = self._definition, bound
        return bound if self._instance is None else bound._bound_to(self._instance)

    def _handle(self) -> Any:
        unbound = self._template._unbound
        return unbound if self._instance is None else unbound._bound_to(self._instance)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        unbound = _Formula.__deepcopy__(self._handle(), memo)
        return unbound._with(deepcopy(self._bound, memo)) if self._bound else unbound


class Fused(_Formula, Differentiable):
    """A formula of several arrays, which broadcast together, and its gradients."""

    def _refuse_names(self, method: str, inputs: Mapping[str, Any]) -> NoReturn:
        defaults = self._definition.defaults
        usage = f"it takes g, and by keyword {', '.join(defaults)}, out, wrt"
        if self._instance is None and self._definition.takes_instance:
            raise TypeError(f"{self.name} is a method; call {method} through its object")
        for name in sorted(inputs.keys() - defaults.keys()):
            raise TypeError(
                f"{self.name}.{method} got an unexpected keyword argument {name!r}; {usage}"
            )
        missing = (n for n, default in defaults.items() if default is REQUIRED and n not in inputs)
        raise TypeError(f"{self.name}.{method} needs {next(missing)}; {usage}")

    def _route(
        self, recording: Recording, wrt: Any, gradients: tuple[Any, ...], with_values: bool
    ) -> Route:
        """It takes the inputs, the gradients that are not None, and an out for each wanted one."""
        wanted = recording.differentiable if wrt is None else tuple(dict.fromkeys(wrt))
        given = tuple(k for k, each in enumerate(gradients) if each is not None)
        if not given and (gradients or not with_values):
            raise TypeError(f"{self.name}.backward needs the gradient of at least one result")
        if not wanted or set(wanted) - set(recording.differentiable):
            lacking = set(wanted).intersection(self._definition.names) - {*recording.differentiable}
            why = "; a flag, or a number that Python itself computes with, has no gradient"
            raise ValueError(
                f"wrt is {wanted}, but must name some of {recording.differentiable}"
                + (why if lacking else "")
            )
        function = self._definition._route(recording, (wanted, given, with_values))
        arguments = function._form.signature.arguments
        leading = [each.name for each in arguments[: -len(recording.operands)]]
        names = (*self._definition.names, *leading[-len(given) - len(wanted) :])
        return Route(function, names, wanted)


def _made(cls: Any, function: Any, takes_instance: bool, package: Package) -> Any:
    defaults, positional = arguments_of(function, takes_instance)
    header = Header(name_of(function), tuple(defaults), issubclass(cls, Activation))
    definition = Definition(function, header, defaults, positional, takes_instance, package)
    module = getattr(function, "__module__", None) or "__main__"
    path = getattr(function, "__qualname__", header.name).removesuffix(".undecorated")
    return cls._of(definition, text_of(function), module, path)


def make(decorator: str, function: Callable[..., Any], package: Package) -> Any:
    cls = Fused if decorator == "fuse" else FormulaActivation
    if isinstance(function, classmethod | staticmethod):
        made = _made(cls, function.__func__, isinstance(function, classmethod), package)
        made._binds_class, made._method = isinstance(function, classmethod), None
        return made
    if not callable(function):
        raise TypeError(f"only a function can be traced, not {type(function).__name__}")
    if isinstance(inspect.getattr_static(function, "__call__", None), _Formula):
        function = function.__call__  # type: ignore[operator]
    if isinstance(function, cls) and function._package == package:
        return function
    names = [*arguments_of(function, False)[0]]
    in_a_class = isinstance(function, FunctionType) and _is_in_a_class(function) and len(names) > 1
    is_method = names[:1] in (["self"], ["cls"]) or (
        in_a_class and decorator == "activation" and names[1] == "x"
    )
    made = _made(cls, function, is_method, package)
    if not (is_method or in_a_class or _may_become_a_method(function, names)):
        made._definition.refuse_if_hopeless()
    return made


def _may_become_a_method(function: Any, names: list[str]) -> bool:
    is_plain = isinstance(function, FunctionType) and len(names) > 1
    return is_plain and uses_first_argument_as_object(function)


@cached
def _recorded(recording: Any, method: Any, package: Package) -> Recorded:
    return Recorded(pickles.restored(recording), method, package)


def restore(stored: dict[str, Any], package: Package) -> Any:
    if stored["format"] != pickles.FORMAT:
        raise ValueError(f"this formula is stored in format {stored['format']}; upgrade fastact")
    if "method" in stored:
        return _recorded(stored["recording"], stored["method"], package)
    known = _found(stored["module"], stored["path"])
    if isinstance(known, _Formula) and known._is(dict(stored), package):
        return known
    if "function" in stored:
        return make(stored["decorator"], stored["function"], package)
    recording = pickles.restored(stored["recording"])
    defaults = {name: stored["defaults"].get(name, REQUIRED) for name in recording.header.arguments}
    definition = Definition(
        pickles.Replay(recording, stored["outside"]),
        *(recording.header, defaults, stored["positional"], False, package),
    )
    cls = FormulaActivation if recording.header.is_activation else Fused
    return cls._of(definition, stored["text"], stored["module"], stored["path"])


def from_format_2(decorator: str, module: str, path: str, spelled: Any) -> dict[str, Any]:
    """What today's pickle would hold."""
    name, text, names, positional, nodes, results, several, defaults = spelled
    header = Header(name, names, decorator == "activation")
    return {
        "format": pickles.FORMAT,
        **{"decorator": decorator, "module": module, "path": path, "text": text},
        **{"positional": positional, "defaults": defaults, "outside": []},
        "recording": pickles.from_format_2(header, nodes, results, several),
    }
