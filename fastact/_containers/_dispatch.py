"""Hands a call to the module for its outermost kind of container, until none is left."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from .._binding.arrays import as_array, as_numbers, can_receive, is_plain
from .._binding.form import Form
from .._binding.function import Function
from .._functions.vocabulary import NUMERIC_ROLES, WHERE_NEEDS_OUT, Argument, Role
from .._runtime.caching import cached
from ._call import Call, Outs, declared_in
from ._habits import check_habits
from ._protocols import kind_of, read
from ._reading import bare

_OUTERMOST_FIRST = ("override", "extension", "subclass", "xarray", "pandas", "dask", "masked")


@cached
def _runner(kinds: frozenset[Any]) -> Callable[[Call], list[Any]]:
    """A kind's module imports its library, so it waits until such an array comes."""
    if {"pandas", "xarray"} <= kinds:
        raise TypeError("pandas and xarray operands cannot be lined up; convert one of them")
    module = import_module(f"._{min(kinds, key=_OUTERMOST_FIRST.index)}", __package__)
    return module.run  # type: ignore[no-any-return]


def _dispatch(call: Call) -> list[Any]:
    kinds = frozenset(map(kind_of, (*call.operands.values(), *call.outs))) - {None}
    if kinds:
        return _runner(kinds)(call)
    return call.function._compute(call.form, call.arguments, call.outs)


def _plain(value: Any, argument: Argument) -> Any:
    """A Python number or an ndarray, of what cannot come back as a container."""
    name = argument.name
    if argument.role in (Role.MASK, Role.LABELS):
        return as_array(value, name) if is_plain(value) else read(bare, value, name)
    if is_plain(value):
        return value if isinstance(value, int | float) else as_numbers(value, name)
    array = read(bare, value, name)
    # For what is no array at all, the error should name its type.
    array = as_numbers(value if not array.ndim and array.dtype == object else array, name)
    return array.astype(np.float64, copy=False) if isinstance(value, list | tuple) else array


def run(function: Function, form: Form, arguments: dict[str, Any], outs: Outs) -> list[Any]:
    """Each of the form's results, or None for one that is not made."""
    declared, arguments, contained = declared_in(form)[0], dict(arguments), False
    if form.signature.chooses and arguments["where"] is not None:
        if arguments["where"] is True:
            arguments["where"] = None
        elif any(out is None for out in outs):  # the binding would be too late for a lazy array
            raise TypeError(WHERE_NEEDS_OUT.format(form.owner))
    for name, value in arguments.items():
        argument = declared[name]
        if argument.role not in NUMERIC_ROLES or (value is None and argument.default is None):
            continue
        if form.signature.reduces:
            check_habits(value, name, form.signature.traced.habits)
        if argument.role is not Role.SETTING and kind_of(value):
            contained = True
        else:
            arguments[name] = _plain(value, argument)
    for position, out in enumerate(outs):
        if out is not None and type(out) is not np.ndarray:
            contained = True
            if not isinstance(out, np.ndarray):
                can_receive(out, str(form.signature.results[position].out))
    if contained:
        return Call(function, form, arguments, outs, _dispatch).run()
    return function._compute(form, arguments, outs)
