"""What a container needs to know of a call: how its operands and results lie along x's axes."""

from __future__ import annotations

from collections.abc import Callable, Container
from importlib import import_module
from itertools import zip_longest
from math import isnan
from typing import Any, Final, Literal, TypeAlias

import numpy as np

from .._binding.arguments import row_axes
from .._binding.arrays import as_array, as_numbers, can_receive, is_plain
from .._binding.form import Form
from .._binding.function import Function
from .._functions.vocabulary import WHERE_NEEDS_OUT, Argument, Extent, Result, Role
from .._runtime.caching import cached
from ._protocols import bare, kind_of, read

Operands: TypeAlias = dict[str, Any]
Outs: TypeAlias = tuple[Any, ...]

KEPT: Final = "kept"  # an array for each row that has the rows' axes, with length 1
Span: TypeAlias = Extent | Literal["kept"]

_OUTERMOST_FIRST = ("override", "extension", "subclass", "xarray", "pandas", "dask", "masked")


def shape_of(operand: Any) -> tuple[int, ...]:
    """`np.shape` goes through `__array_function__`, which a container need not implement."""
    return tuple(operand.shape) if hasattr(operand, "shape") else np.shape(operand)


@cached
def _declared(form: Form) -> tuple[dict[str, Argument], tuple[str, ...], str | None]:
    """The arguments by name, the names of the operands with the data first, and of the axis."""
    ordered = sorted(form.signature.arguments, key=lambda argument: argument.role)
    operands = tuple(a.name for a in ordered if a.role <= Role.LABELS)
    axis = next((a.name for a in ordered if a.role in (Role.AXIS, Role.AXES)), None)
    return {a.name: a for a in ordered}, operands, axis


@cached
def _unchecked(form: Form) -> Form:
    if not form.signature.checks_values:
        return form
    return Form(form.owner, form.signature._replace(checks_values=False))


@cached
def _runner(kinds: frozenset[Any]) -> Callable[[Call], list[Any]]:
    if {"pandas", "xarray"} <= kinds:
        raise TypeError("pandas and xarray operands cannot be lined up; convert one of them")
    module = import_module(f"._{min(kinds, key=_OUTERMOST_FIRST.index)}", __package__)
    return module.run  # type: ignore[no-any-return]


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
    declared, arguments, contained = _declared(form)[0], dict(arguments), False
    if form.signature.chooses and arguments["where"] is not None:
        if arguments["where"] is True:
            arguments["where"] = None
        elif any(out is None for out in outs):  # the binding would be too late for a lazy array
            raise TypeError(WHERE_NEEDS_OUT.format(form.owner))
    for name, value in arguments.items():
        argument = declared[name]
        if argument.role > Role.SETTING or (value is None and argument.default is None):
            continue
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
        return Call(function, form, arguments, outs).run()
    return function._compute(form, arguments, outs)


class Call:
    """Here x stands for the leading operand, under whatever name."""

    def __init__(self, function: Function, form: Form, arguments: Operands, outs: Outs) -> None:
        self.function, self.form, self.arguments, self.outs = function, form, arguments, outs
        self.signature = form.signature
        self.declared, names, self.axis_name = _declared(form)
        if self.signature.together:
            names = tuple(sorted(names, key=self._precedence, reverse=True))
        self.operands = {name: arguments[name] for name in names if arguments[name] is not None}
        self.x_name = names[0]
        self.axes: tuple[int, ...] = ()  # along which entries depend on each other
        if self.axis_name:
            axis = self._numbered(arguments[self.axis_name])
            self.arguments = arguments | {self.axis_name: axis}
            self.axes = row_axes(form, axis, self.shape)

    def _precedence(self, name: str) -> tuple[int, int]:
        if self.declared[name].role is not Role.DATA or self.arguments[name] is None:
            return -1, 0
        shape = shape_of(self.arguments[name])
        return len(shape), -shape.count(1)

    def _numbered(self, axis: Any) -> Any:
        if isinstance(axis, tuple):
            return tuple(map(self._numbered, axis))
        x = self.operands[self.x_name]
        if not isinstance(axis, str) or kind_of(x) not in ("xarray", "pandas"):
            return axis
        names = x.dims if kind_of(x) == "xarray" else ("index", "columns")[: x.ndim]
        if axis not in names:
            raise ValueError(f"axis {axis!r} is not one of {names}")
        return names.index(axis)

    @property
    def shape(self) -> tuple[int, ...]:
        if not self.signature.together:
            return shape_of(self.operands[self.x_name])
        by_name = list(self.of_kind("xarray"))[1:]  # their axes may be in any order
        data = [n for n in self.named(Role.DATA) + self.named(Role.PARAMETER) if n not in by_name]
        backwards = (shape_of(self.arguments[name])[::-1] for name in data)
        columns = zip_longest(*backwards, fillvalue=1)
        return tuple(next((n for n in lengths if n != 1), 1) for lengths in columns)[::-1]

    @property
    def out_name(self) -> str | None:
        """Of the first out that is given."""
        pairs = zip(self.signature.results, self.outs, strict=True)
        return next((result.out for result, out in pairs if out is not None), None)

    @property
    def has_gradients(self) -> bool:
        return any(result.gradient_of for result in self.signature.results)

    @property
    def mask_name(self) -> str | None:
        """The argument by which entries take no part. An elementwise call's public one is not."""
        masks = self.named(Role.MASK)
        return next((name for name in masks if self.signature.source or name[0] == "_"), None)

    def is_summed(self, name: str) -> bool:
        """Whether an operand's gradient is a sum, as it always is in a function with an axis."""
        shape = shape_of(self.operands[name])
        if self.axis_name or len(shape) != len(self.shape):
            return True
        return any(own == 1 != whole for own, whole in zip(shape, self.shape, strict=True))

    def named(self, role: Role) -> list[str]:
        return [name for name, argument in self.declared.items() if argument.role is role]

    def setting(self, role: Role) -> Any:
        return next((self.arguments[name] for name in self.named(role)), None)

    def of_kind(self, kind: str) -> Operands:
        return {name: a for name, a in self.operands.items() if kind_of(a) == kind}

    def extent_of(self, name: str) -> Span:
        argument = self.declared[name]
        may_keep = argument.extent is Extent.ROW and argument.role <= Role.GRADIENT
        kept = may_keep and len(shape_of(self.operands[name])) == len(self.shape)
        return KEPT if kept else argument.extent

    def extent_made(self, result: Result) -> Span:
        kept = result.extent is Extent.ROW and self.setting(Role.KEEPDIMS)
        return KEPT if kept else result.extent

    def axes_at(self, extent: Span) -> tuple[int, ...]:
        """The axes of x that an array of this extent has."""
        every = self.axes if extent is Extent.ENTRY else range(len(self.shape))
        return tuple([a for a in every if a not in self.axes] if extent is Extent.ROW else every)

    def axes_of(self, name: str) -> tuple[int, ...]:
        """The axis of x that each axis of an operand lies along, by NumPy's broadcasting."""
        axes, ndim = self.axes_at(self.extent_of(name)), len(shape_of(self.operands[name]))
        if ndim > len(axes):
            raise self._misfit(name)
        return axes[len(axes) - ndim :]

    def length_at(self, extent: Span, axis: int) -> int:
        if extent in (Extent.WHOLE, Extent.ENTRY) or axis not in self.axes:
            return self.shape[axis]
        return self.shape[axis] // 2 if extent is Extent.HALF else 1

    def shape_at(self, extent: Span) -> tuple[int, ...]:
        return tuple(self.length_at(extent, axis) for axis in self.axes_at(extent))

    def check_shapes(self) -> None:
        """As the binding would, for those who split operands before it sees them."""
        for name, operand in self.operands.items():
            extent, argument, shape = self.extent_of(name), self.declared[name], shape_of(operand)
            axes = self.axes_of(name)
            if argument.exact and axes != self.axes_at(extent):
                raise self._misfit(name)
            if argument.per_entry and len(shape) == 1 and shape[0] > 1 and axes[0] not in self.axes:
                along = tuple(n if a in self.axes else 1 for a, n in enumerate(self.shape))
                raise ValueError(
                    f"a 1-D {name} lines up with the last axis, which is not among those of the "
                    f"rows; for one along them pass the shape {along}, or else {(1, *shape)}"
                )
            for axis, length in zip(axes, shape, strict=True):
                wanted = self.length_at(extent, axis)
                unknown = isnan(length) or isnan(wanted)  # dask has yet to compute it
                if not (length == wanted or (length == 1 and not argument.exact) or unknown):
                    raise self._misfit(name)

    def _misfit(self, name: str) -> ValueError:
        shape = shape_of(self.operands[name])
        return ValueError(f"{name} has shape {shape}, which does not fit the call's {self.shape}")

    def on(self, arguments: Operands, outs: Outs | None = None) -> Call:
        """The same call, with some arguments replaced."""
        return Call(self.function, self.form, self.arguments | arguments, outs or self.outs)

    def unchecked(self) -> Call:
        """The same call, for values that only stand in for a formula's."""
        return Call(self.function, _unchecked(self.form), self.arguments, self.outs)

    def run(self) -> list[Any]:
        kinds = frozenset(map(kind_of, (*self.operands.values(), *self.outs))) - {None}
        if kinds:
            return _runner(kinds)(self)
        return self.function._compute(self.form, self.arguments, self.outs)

    def wrap(
        self,
        values: list[Any],
        result: Callable[[Any, Span], Any],
        gradient: Callable[[Any, str], Any],
        unwrapped: Container[str],
    ) -> list[Any]:
        """Each out as it was given, and each new value through one of the two functions.

        A gradient that is not summed passes for a result, unless its operand is one of `unwrapped`
        and so has a container of its own.
        """
        wrapped = []
        for made, out, data in zip(self.signature.results, self.outs, values, strict=True):
            if out is not None or data is None:
                wrapped.append(out if data is not None else None)
            elif (name := made.gradient_of) and (name in unwrapped or self.is_summed(name)):
                wrapped.append(gradient(data, name))
            else:
                wrapped.append(result(data, self.extent_made(made)))
        return wrapped
