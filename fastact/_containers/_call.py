"""What a container needs to know of a call: how its operands and results lie along x's axes."""

from __future__ import annotations

from collections.abc import Callable, Container
from contextlib import suppress
from itertools import chain, repeat, zip_longest
from math import isnan
from typing import Any, Final, Literal, TypeAlias

import numpy as np

from .._binding.arguments import check_operand, row_axes
from .._binding.form import Form
from .._binding.function import Function
from .._functions.vocabulary import (
    ARRAY_ROLES,
    AXIS_ROLES,
    DATA_ROLES,
    Argument,
    Extent,
    Result,
    Role,
    data_first,
)
from .._runtime.caching import cached
from ._protocols import kind_of

Operands: TypeAlias = dict[str, Any]
Outs: TypeAlias = tuple[Any, ...]
Dispatch: TypeAlias = Callable[["Call"], list[Any]]  # runs a call, whatever its containers

KEPT: Final = "kept"  # an array for each row that has the rows' axes, with length 1
TOTAL: Final = "total"  # one number, which a formula has reduced its rows to
Span: TypeAlias = Extent | Literal["kept", "total"]


def shape_of(operand: Any) -> tuple[int, ...]:
    """`np.shape` goes through `__array_function__`, which a container need not implement."""
    return tuple(operand.shape) if hasattr(operand, "shape") else np.shape(operand)


def _known(shape: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[int, ...]:
    """A length that dask has yet to compute is taken to be the other shape's."""
    pairs = zip(shape[::-1], chain(other[::-1], repeat(1)), strict=False)
    return tuple(next(n for n in (*pair, 1) if not isnan(n)) for pair in pairs)[::-1]


@cached
def declared_in(form: Form) -> tuple[dict[str, Argument], tuple[str, ...], str | None]:
    """The arguments by name, the names of the operands with the data first, and of the axis."""
    ordered = data_first(form.signature.arguments)
    operands = tuple(a.name for a in ordered if a.role in ARRAY_ROLES)
    axis = next((a.name for a in ordered if a.role in AXIS_ROLES), None)
    return {a.name: a for a in ordered}, operands, axis


@cached
def _unchecked(form: Form) -> Form:
    if not form.signature.checks_values:
        return form
    return Form(form.owner, form.signature._replace(checks_values=False))


class Call:
    """Here x stands for the leading operand, under whatever name."""

    def __init__(
        self,
        function: Function,
        form: Form,
        arguments: Operands,
        outs: Outs,
        dispatch: Dispatch,
    ) -> None:
        self.function, self.form, self.arguments, self.outs = function, form, arguments, outs
        self.signature, self.dispatch = form.signature, dispatch
        self.declared, names, self.axis_name = declared_in(form)
        if self.signature.together:
            names = tuple(sorted(names, key=self._precedence, reverse=True))
        self.operands = {name: arguments[name] for name in names if arguments[name] is not None}
        self.x_name = names[0]
        self.axes: tuple[int, ...] = ()  # along which entries depend on each other
        self.arrangement = self._arranged() if self.signature.reduces else None
        if self.arrangement:
            self.axes = self.arrangement.geometry.along
        if self.axis_name:
            axis = self._numbered(arguments[self.axis_name])
            self.arguments = arguments | {self.axis_name: axis}
            self.axes = row_axes(form, axis, self.shape)

    def _arranged(self) -> Any:
        """DataArrays line up by name, unless the formula needs one to lack an axis."""
        arrange, named = self.signature.traced.arrange, self.of_kind("xarray")
        shapes = {
            name: _known(shape_of(a), (2,) * len(shape_of(a))) for name, a in self.operands.items()
        }
        if len(named) > 1:
            dims = max(named.values(), key=lambda a: a.ndim).dims
            for name, a in named.items():
                if [d for d in dims if d in a.dims] != [d for d in a.dims if d in dims]:
                    raise TypeError(
                        f"{name} has the dimensions {a.dims}, so the formula's axes have two "
                        f"meanings; transpose it to the order {dims}"
                    )
            with suppress(TypeError, ValueError):
                return arrange(
                    shapes | {k: tuple(a.sizes.get(d, 1) for d in dims) for k, a in named.items()}
                )
        return arrange(shapes)

    def _span_of(self, places: tuple[int | None, ...], name: str) -> Span:
        """Of an array that lies along these axes of a formula with reductions."""
        for span in Extent.WHOLE, Extent.ROW:
            axes = self.axes_at(span)
            pairs = zip(places[::-1], axes[::-1], strict=False)
            if len(places) <= len(axes) and all(own in (None, axis) for own, axis in pairs):
                return span
        raise TypeError(f"the axes of {name} cannot be followed through the formula; pass ndarrays")

    @property
    def is_entrywise(self) -> bool:
        return not (self.axis_name or self.arrangement)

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
        if self.arrangement:
            shape, own = self.arrangement.geometry.shape, shape_of(self.operands[self.x_name])
            return own if len(own) == len(shape) and any(map(isnan, own)) else shape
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
        return next((name for name in masks if self.signature.along_rows or name[0] == "_"), None)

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
        if self.arrangement:
            places = self.arrangement.operands.get(name, ())
            span = self._span_of(places, name)
            is_kept = len(places) == len(self.shape) and not {*places} & {*self.axes}
            return KEPT if is_kept and argument.role is Role.GRADIENT else span
        may_keep = argument.extent is Extent.ROW and argument.role in DATA_ROLES
        kept = may_keep and len(shape_of(self.operands[name])) == len(self.shape)
        return KEPT if kept else argument.extent

    def extent_made(self, result: Result) -> Span:
        if self.arrangement and not result.gradient_of:
            shape, _ = self.arrangement.results[self.signature.results.index(result)]
            spans: tuple[Span, ...] = Extent.WHOLE, KEPT, Extent.ROW, TOTAL
            for span in (span for span in spans if _known(self.shape_at(span), shape) == shape):
                return span
            raise TypeError(f"a result of shape {shape} cannot be wrapped again; pass ndarrays")
        kept = result.extent is Extent.ROW and self.setting(Role.KEEPDIMS)
        return KEPT if kept else result.extent

    def axes_at(self, extent: Span) -> tuple[int, ...]:
        """The axes of x that an array of this extent has."""
        if extent == TOTAL:
            return ()
        every = self.axes if extent is Extent.ENTRY else range(len(self.shape))
        return tuple([a for a in every if a not in self.axes] if extent is Extent.ROW else every)

    def axes_of(self, name: str) -> tuple[int, ...]:
        """The axis of x that each axis of an operand lies along, by NumPy's broadcasting."""
        axes, ndim = self.axes_at(self.extent_of(name)), len(shape_of(self.operands[name]))
        if ndim > len(axes):
            self._check_shape(name)
        return axes[len(axes) - ndim :]

    def length_at(self, extent: Span, axis: int) -> int:
        if extent == TOTAL:
            return 1
        if extent in (Extent.WHOLE, Extent.ENTRY) or axis not in self.axes:
            return self.shape[axis]
        return self.shape[axis] // 2 if extent is Extent.HALF else 1

    def shape_at(self, extent: Span) -> tuple[int, ...]:
        return tuple(self.length_at(extent, axis) for axis in self.axes_at(extent))

    def check_shapes(self) -> None:
        """As the binding would, for those who split operands before it sees them."""
        for name in () if self.arrangement else self.operands:
            self._check_shape(name)

    def _check_shape(self, name: str) -> None:
        own, target = shape_of(self.operands[name]), self.shape_at(self.extent_of(name))
        own, target, whole = _known(own, target), _known(target, own), _known(self.shape, ())
        check_operand(self.form, name, own, target, whole, self.axes)

    def on(self, arguments: Operands, outs: Outs | None = None) -> Call:
        """The same call, with some arguments replaced."""
        arguments = self.arguments | arguments
        return Call(self.function, self.form, arguments, outs or self.outs, self.dispatch)

    def unchecked(self) -> Call:
        """The same call, for values that only stand in for a formula's."""
        return Call(self.function, _unchecked(self.form), self.arguments, self.outs, self.dispatch)

    def run(self) -> list[Any]:
        return self.dispatch(self)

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
