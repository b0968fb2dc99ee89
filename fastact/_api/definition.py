"""A user's function: its arguments, what it reads from outside, and its recordings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from .._binding import definition
from .._binding.definition import Entrance, Found, fetch
from .._binding.form import Form
from .._binding.tape import ANY_ARRAY, Undecided
from .._formula import pickles
from .._formula.checks import parameter_check
from .._formula.conversions import for_symbols
from .._formula.lowering import Kinds
from .._formula.reads import Reads, has_number, is_scalar, only_passes_on
from .._formula.recording import Header, Method, Recording
from .._formula.statistics import SPELLINGS
from .._formula.steps import taken_by
from .._formula.traced import activation_methods
from .._functions.vocabulary import (
    OUT,
    REQUIRED,
    RESULT,
    WHERE_TO_WRITE,
    Argument,
    Declaration,
    Role,
    Signature,
)
from .._functions.words import MOST_INPUTS
from .objects import Package, _Callable

_INPUT = "It broadcasts with the other arguments."
_PARAMETER = "It never changes the result's dtype."


class Recorded(_Callable):
    """One method of a recording. It is what a lazy task holds, and runs none of the user's code."""

    def __init__(self, recording: Recording, method: Method, package: Package) -> None:
        super().__init__(
            Form(recording.owner(method), recording.signature(method)), {}, package.runner
        )
        self._package = package

    def __reduce__(self) -> tuple[Any, ...]:
        recording, method = self._form.signature.traced.origin
        stored = {"format": pickles.FORMAT, "recording": pickles.spelled(recording)}
        return self._package.public["restore_formula"], (stored | {"method": method},)


def _is_a_plain_wrapper(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return True
    return any(inspect.getargs(function.__code__)[1:]) and only_passes_on(function)


def arguments_of(function: Any, takes_instance: bool) -> tuple[dict[str, Any], int]:
    """Each argument's default, and how many may be given by position."""
    name = getattr(function, "__name__", "formula")
    if isinstance(function, np.ufunc):
        names = ["x"] if function.nin == 1 else [f"x{k + 1}" for k in range(function.nin)]
        return dict.fromkeys(names, REQUIRED), function.nin
    if isinstance(function, FunctionType):  # a wrapper's own arguments count, if it has any
        function = inspect.unwrap(function, stop=lambda each: not _is_a_plain_wrapper(each))
    signature = inspect.signature(function, follow_wrapped=not isinstance(function, FunctionType))
    given = list(signature.parameters.values())[takes_instance:]
    for each in given:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise TypeError(f"{name} must name each of its arguments, but has {each}")
    defaults = {p.name: REQUIRED if p.default is p.empty else p.default for p in given}
    return defaults, sum(each.kind is not each.KEYWORD_ONLY for each in given)


def _check_arguments(header: Header, positional: int) -> None:
    name, arguments = header.name, header.arguments
    if not (positional and len(arguments) <= MOST_INPUTS):
        raise ValueError(
            f"{name} must take from 1 to {MOST_INPUTS} arguments, the first by position"
        )
    for k, each in enumerate(arguments):
        taken = ("wrt",) if not header.is_activation else ("x", "y", "g") if k else ()
        if each in ("out", "where", *taken) or re.fullmatch(r"_(numbers|present|\d+)", each):
            raise ValueError(f"{name} cannot have an argument called {each!r}; rename it")


class Definition(definition.Definition):
    def __init__(
        self,
        function: Callable[..., Any],
        header: Header,
        defaults: dict[str, Any],
        positional: int,
        takes_instance: bool,
        package: Package,
    ) -> None:
        _check_arguments(header, positional)
        by_position = len(defaults) if isinstance(function, pickles.Replay) else positional
        super().__init__(
            function, header.arguments, by_position, takes_instance, header.is_activation, SPELLINGS
        )
        self.header, self.defaults, self.positional = header, defaults, positional
        self.package = package
        self.by_name = Entrance(self, None, header.arguments, header.arguments)
        self._examined: tuple[Reads, tuple[Any, ...]] | None = None  # and what the paths gave

    def _reads(self, instance: Any) -> tuple[Any, ...] | None:
        if self._examined:
            reads, before = self._examined
            now = tuple(fetch(path, instance) for path in reads.paths)
            pairs = zip(before, now, strict=True)
            if all(a is b or (is_scalar(a) and is_scalar(b)) for a, b in pairs):
                return tuple(reads.paths), now, reads.has_numbers or has_number(now)
        reads, self.on_symbols = Reads(self.function, instance), for_symbols(self.function)
        if reads.asker:
            raise TypeError(
                f"a traced function cannot compare {reads.asker}, which may be a symbol's; "
                "use isinstance"
            )
        self.matches = reads.matches_sequences
        if not reads.closed:
            self.typed = sum((n in reads.typed_arguments) << k for k, n in enumerate(self.names))
            self.is_open, self._examined = True, None
            return None
        self._examined = reads, tuple(fetch(path, instance) for path in reads.paths)
        return self._reads(instance)

    def _record(self, *recorded: Any) -> Recording:
        return Recording(self.header, *recorded)

    def _route(self, recording: Recording, method: Method) -> Recorded:
        return Recorded(recording, method, self.package)

    def entered(self, signature: Signature, method: str, first: str) -> Signature:
        """The signature as a way in, with `first` for the function's first argument."""
        names = tuple(argument.name for argument in signature.arguments)
        entrance = Entrance(self, method, names, (first, *self.names[1:]))
        alias = self.names[0] if first == "x" else None
        return signature._replace(entrance=entrance, alias=alias, second_of=None)

    def parameters(self) -> list[Argument]:
        pairs = list(self.defaults.items())[1:]
        return [Argument(name, Role.PARAMETER, default, _PARAMETER) for name, default in pairs]

    def declaration(self, text: str) -> Declaration:
        name = self.header.name
        if not self.is_activation:
            inputs = [Argument(each, Role.DATA, self.defaults[each], _INPUT) for each in self.names]
            arguments = (*inputs, OUT, WHERE_TO_WRITE)
            call = Signature("", arguments, self.positional, (RESULT,), 0, together=True)
            return Declaration(
                name, text, "", {"__call__": self.entered(call, "__call__", self.names[0])}
            )
        model, methods = activation_methods(name, self.parameters()), {}
        for method in ("__call__", "grad", "grad2"):
            methods[method] = model[method]._replace(positional=self.positional)
        for method in ("backward", "backward_with_params")[: len(self.names)]:
            methods[method] = model[method]
        return Declaration(name, text, "", {k: self.entered(v, k, "x") for k, v in methods.items()})

    def _rehearsal(self, arrays: Sequence[str], inert_will_do: bool = False) -> Found | None:
        """With arrays for these arguments, if running the function unasked can do no harm."""
        if self.takes_instance:
            return None
        reads, was_open = Reads(self.function), self.is_open
        if not (reads.closed or (inert_will_do and reads.is_inert)):
            return None
        if reads.tells_types_apart and len(self.names) > 1:
            return None
        given = (ANY_ARRAY if n in arrays else self.defaults[n] for n in self.names)
        try:
            with np.errstate(all="ignore"):
                return self.by_name.found(None, tuple(given), (1 << len(self.names)) - 1)
        finally:
            self.is_open = was_open

    def computes_with_first_argument(self) -> bool:
        try:
            found = self._rehearsal(self._required(), inert_will_do=True)
        except Undecided:  # it asks for a shape or a dtype
            return True
        except Exception:  # as when it takes an attribute of it
            return False
        return found is not None and any(0 in taken_by(step) for step in found.recording.steps)

    def _required(self) -> list[str]:
        return [n for k, n in enumerate(self.names) if not k or self.defaults[n] is REQUIRED]

    def refuse_if_hopeless(self) -> None:
        """Raises what every call would, as far as that can be told without one."""
        required = self._required()
        if not all(has_number(self.defaults[n]) for n in self.names if n not in required):
            return  # a flag may lead another way
        arrays = 1 if self.is_activation else (1 << len(required)) - 1
        try:
            found = self._rehearsal(required)
        except Undecided:
            return
        except Exception as error:
            sources = getattr(error, "sources", 0)
            if len(self.names) == 1 or sources & arrays == arrays:
                raise
            return
        if found is not None and not found.looked_at:
            formula = found.recording.formula(Kinds(booleans=frozenset(range(len(self.names)))))
            for key, parameters in formula.checks:
                if all(formula.nodes[k].word == "constant" for k in parameters):
                    parameter_check(key)([formula.nodes[k].value for k in parameters], float)

    def stand_in(self) -> Found | None:
        """A recording that holds for any arguments, if there is one."""
        for arrays in (self.names, self._required()):
            try:
                found = self._rehearsal(arrays, inert_will_do=True)
            except Exception:  # the function needs a flag or a number there
                continue
            if found and not found.looked_at and found.recording.operands == self.names:
                return found
        return None


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "formula"))


def text_of(function: Any) -> str:
    return inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
