"""`activation` and `fuse`: the public objects that users' own formulas become."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from ._binding.form import Form
from ._functions.vocabulary import REQUIRED
from ._objects import Activation, PublicFunction, Runner, _Callable
from ._tracing.graph import Formula, Node
from ._tracing.traced import Recipe, declare_activation, declare_fused, fused_backward, trace


def _found(module: str, path: str) -> Any:
    found: Any = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


class _Traced(PublicFunction):
    """It pickles by name, as a Python function does. Where another process could not find that
    name, as in a script or a notebook, its formula goes along."""

    _recipe: Recipe

    @classmethod
    def _of(
        cls, recipe: Recipe, package: str, runner: Runner | None, module: str, path: str
    ) -> Any:
        declare = declare_activation if issubclass(cls, Activation) else declare_fused
        made = cls(declare(recipe), package, runner)
        made._recipe, made.__module__, made.__qualname__ = recipe, module, path
        return made

    def _spelled_out(self) -> tuple[Any, ...]:
        """In built-in types alone, so that it outlives any change to ours."""
        name, text, defaults, positional, formula, several = self._recipe
        given = {key: value for key, value in defaults.items() if value is not REQUIRED}
        nodes = tuple((word, operands, repr(value)) for word, operands, value in formula.nodes)
        return name, text, tuple(defaults), positional, nodes, formula.results, several, given

    def _is(self, spelled_out: tuple[Any, ...]) -> bool:
        (*ours, our_defaults), (*theirs, defaults) = self._spelled_out(), spelled_out
        return (ours, list(our_defaults)) == (theirs, list(defaults)) and all(
            pickle.dumps(our_defaults[key]) == pickle.dumps(defaults[key]) for key in defaults
        )

    def __repr__(self) -> str:
        return f"<fastact formula {self.__qualname__}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self.__module__ != "__main__" and _found(self.__module__, self.__qualname__) is self:
            return str(self.__qualname__)
        kind = "activation" if isinstance(self, Activation) else "fuse"
        home = self.__module__, self.__qualname__
        return restore, (self._package, kind, *home, self._spelled_out())

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self


class TracedActivation(Activation, _Traced):
    """An activation that was traced."""


class Fused(_Traced):
    """A formula of several arrays, which broadcast together, and its gradients."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._backwards: dict[tuple[Any, ...], _Callable] = {}

    def backward(
        self,
        g: Any,
        /,
        *,
        out: Mapping[str, Any] | None = None,
        wrt: Iterable[str] | None = None,
        **inputs: Any,
    ) -> dict[str, Any]:
        """The gradient of each input, in that input's shape, from `g`, those of the results.

        With several results, `g` is a tuple, with None for any that the loss does not depend on.
        `wrt` names the inputs whose gradients are wanted; the default is all of them. `out` has an
        array to receive any of those, by name.
        """
        recipe, count = self._recipe, len(self._recipe.formula.results)
        if recipe.several and not (isinstance(g, tuple | list) and len(g) == count):
            raise TypeError(f"{self.name} has {count} results, so g must be a tuple of {count}")
        every = g if recipe.several else (g,)
        given = tuple([k for k, each in enumerate(every) if each is not None])
        names = recipe.defaults if wrt is None else [wrt] if isinstance(wrt, str) else wrt
        wanted = tuple(dict.fromkeys(names))
        if not (out is None or isinstance(out, Mapping)):
            raise TypeError(
                f"out must be a dict of arrays by input's name, not {type(out).__name__}"
            )
        if out and (extra := out.keys() - wanted):
            raise ValueError(
                f"out has {min(extra, key=str)!r}, which is not among the gradients {wanted}"
            )
        if inputs.keys() != recipe.defaults.keys():
            self._check_names(inputs)
        outs = map(out.get, wanted) if out else [None] * len(wanted)
        function = self._backwards.get((wanted, given)) or self._backward(wanted, given)
        gradients: dict[str, Any] = function(*[every[k] for k in given], *outs, **inputs)
        return gradients

    def _check_names(self, inputs: Mapping[str, Any]) -> None:
        """The binding's own message would list the positions of `_Backward`."""
        defaults = self._recipe.defaults
        usage = f"it takes g, and by keyword {', '.join(defaults)}, out, wrt"
        for name in sorted(inputs.keys() - defaults.keys()):
            raise TypeError(f"{self.name}.backward has no parameter {name!r}; {usage}")
        for name, default in defaults.items():
            if default is REQUIRED and name not in inputs:
                raise TypeError(f"{self.name}.backward needs {name}; {usage}")

    def _backward(self, wanted: tuple[str, ...], given: tuple[int, ...]) -> _Callable:
        if not given:
            raise TypeError(f"{self.name}.backward needs the gradient of at least one result")
        if not wanted or set(wanted) - self._recipe.defaults.keys():
            raise ValueError(
                f"wrt is {wanted}, but must name some of {tuple(self._recipe.defaults)}"
            )
        return self._backwards.setdefault((wanted, given), _Backward(self, wanted, given))


class _Backward(_Callable):
    """One choice of gradients that a fused function is given and asked for."""

    def __init__(self, owner: Fused, wanted: tuple[str, ...], given: tuple[int, ...]) -> None:
        form = Form(f"{owner.name}.backward", fused_backward(owner._recipe, wanted, given))
        super().__init__(form, {}, owner._runner)
        self._made_by = owner._backward, (wanted, given)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._made_by


def make(kind: str, function: Callable[..., Any], package: str, runner: Runner | None) -> Any:
    made, reserved = (Fused, ("wrt",)) if kind == "fuse" else (TracedActivation, ())
    recipe = trace(function, ("out", "where", *reserved))
    module = getattr(function, "__module__", None) or "__main__"
    return made._of(recipe, package, runner, module, getattr(function, "__qualname__", recipe.name))


def restore(package: str, kind: str, module: str, path: str, spelled_out: tuple[Any, ...]) -> Any:
    """Pickles name this function, so it keeps its place and its arguments."""
    made, known = Fused if kind == "fuse" else TracedActivation, _found(module, path)
    if isinstance(known, made) and known._package == package and known._is(spelled_out):
        return known
    name, text, names, positional, nodes, results, several, given = spelled_out
    nodes = tuple(Node(word, operands, float(value)) for word, operands, value in nodes)
    defaults = {key: given.get(key, REQUIRED) for key in names}
    recipe = Recipe(name, text, defaults, positional, Formula(len(names), nodes, results), several)
    return made._of(recipe, package, import_module(package).identity._runner, module, path)
