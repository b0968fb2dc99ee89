"""An elementwise activation as an object that carries its gradients."""

from __future__ import annotations

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._catalog import DESCRIPTIONS
from .._names import find_activation
from ._arrays import Array, DType, Shape, broadcast, deliver, floating, quiet, upstream, wide
from ._formulas import FORMULAS, evaluate, times_slope
from ._math import total
from ._parameters import as_output, by_name, gradient_dtype, resolve

_FLOAT64 = np.dtype(np.float64)


class Activation:
    """An activation, with the parameters that `get` bound to it."""

    @quiet
    def __init__(self, name: str, bound: Mapping[str, ArrayLike]) -> None:
        self._entry = entry = DESCRIPTIONS[name]
        self._formula = FORMULAS[name]
        self._bound = by_name(entry, (), bound)
        resolve(entry, self._bound, _FLOAT64)
        self.name = self.__name__ = name
        self.__doc__ = f"{entry.summary}.\n\n{name}(x) = {entry.formula}"

    @property
    def accepts_y(self) -> bool:
        """Whether `backward` can work from the output, with the parameters that are bound."""
        return self._is_invertible(resolve(self._entry, self._bound, _FLOAT64))

    @property
    def params(self) -> dict[str, Any]:
        """Each parameter's value: the one bound by `get`, or its default."""
        return {p.name: p.default for p in self._entry.parameters} | self._bound

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter
        parameters = [
            kind(name, kind.POSITIONAL_OR_KEYWORD, default=value)
            for name, value in self.params.items()
        ]
        x, out = kind("x", kind.POSITIONAL_OR_KEYWORD), kind("out", kind.KEYWORD_ONLY, default=None)
        return inspect.Signature([x, *parameters, out])

    def __repr__(self) -> str:
        bound = "".join(f", {name}={value!r}" for name, value in self._bound.items())
        return "fastact.reference." + (f"get({self.name!r}{bound})" if bound else self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(get, self.name, **self._bound), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Activation:
        return get(self.name, **copy.deepcopy(self._bound, memo))

    def __call__(
        self, x: ArrayLike, *args: ArrayLike, out: Array | None = None, **params: ArrayLike
    ) -> Any:
        """f(x)."""
        return self._apply(self._formula.value, x, args, params, out)

    def grad(
        self, x: ArrayLike, *args: ArrayLike, out: Array | None = None, **params: ArrayLike
    ) -> Any:
        """f'(x)."""
        return self._apply(self._formula.slope, x, args, params, out)

    @quiet
    def backward(
        self,
        g: ArrayLike,
        *,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        out: Array | None = None,
        **params: ArrayLike,
    ) -> Any:
        """g * f'(x), from the input x or from the output y."""
        if x is not None and y is None:
            at = floating(x, "x")
        elif y is not None and x is None:
            at = floating(y, "y")
        else:
            raise TypeError("backward takes exactly one of x= and y=")
        g, dtype = upstream(g, at.shape, at.dtype)
        values = self._parameters((), params, at.shape, dtype)
        if y is None:
            dx = times_slope(self._formula, g, wide(at), *values.values())
            return deliver(dx, dtype, out, like=at)
        if self._formula.slope_from_y is None or not self._is_invertible(values):
            raise ValueError(f"y does not determine the derivative of {self.name}: pass x=")
        for parameter in self._entry.parameters:
            if parameter.clips:
                values[parameter.name] = as_output(values[parameter.name], at.dtype)
        slope = evaluate(self._formula.slope_from_y, wide(at), *values.values())
        return deliver(g * slope, dtype, out, like=at)

    @quiet
    def backward_with_params(
        self, g: ArrayLike, *, x: ArrayLike, out: Array | None = None, **params: ArrayLike
    ) -> tuple[Any, dict[str, Any]]:
        """g * f'(x), and the gradient of each parameter in that parameter's shape."""
        if self._formula.parameter_slopes is None:
            raise TypeError(f"{self.name} has no learnable parameter")
        x = floating(x, "x")
        g, dtype = upstream(g, x.shape, x.dtype)
        values = self._parameters((), params, x.shape, dtype)
        slopes = self._formula.parameter_slopes(wide(x), *values.values())
        given, gradients = self.params | params, {}
        for (name, value), slope in zip(values.items(), slopes, strict=True):
            gradient = _sum_to(g * np.where(np.isnan(x), np.nan, slope), value.shape)
            gradients[name] = deliver(gradient, gradient_dtype(name, given[name], dtype))
        dx = times_slope(self._formula, g, wide(x), *values.values())
        return deliver(dx, dtype, out, like=x), gradients

    @quiet
    def _apply(
        self,
        formula: Callable[..., Any],
        x: ArrayLike,
        args: Sequence[ArrayLike],
        params: Mapping[str, ArrayLike],
        out: Array | None,
    ) -> Any:
        x = floating(x, "x")
        values = self._parameters(args, params, x.shape, x.dtype)
        return deliver(evaluate(formula, wide(x), *values.values()), x.dtype, out, like=x)

    def _parameters(
        self, args: Sequence[ArrayLike], params: Mapping[str, ArrayLike], shape: Shape, dtype: DType
    ) -> dict[str, Array]:
        values = resolve(self._entry, self._bound | by_name(self._entry, args, params), dtype)
        for name, value in values.items():
            broadcast(value, shape, name)
        return values

    def _is_invertible(self, values: Mapping[str, Array]) -> bool:
        """Whether the output tells which branch the input took."""
        folding = self._entry.from_y_unless_negative
        return self._entry.from_y and not (folding and np.any(values[folding] < 0))


def _sum_to(terms: Array, shape: Shape) -> Array:
    """Undo a broadcast from `shape` by adding."""
    padded = (1,) * (terms.ndim - len(shape)) + shape
    summed = [axis for axis, length in enumerate(padded) if length == 1]
    kept = [axis for axis, length in enumerate(padded) if length != 1]
    count = math.prod(terms.shape[axis] for axis in summed)
    return total(terms.transpose(kept + summed).reshape(math.prod(shape), count)).reshape(shape)


_UNBOUND = {name: Activation(name, {}) for name in DESCRIPTIONS}


def _activation(name: str, bound: Mapping[str, ArrayLike]) -> Activation:
    return Activation(name, bound) if bound else _UNBOUND[name]


def get(name: str, /, **params: ArrayLike) -> Activation:
    """The activation of that name in any framework, with `params` bound for every method."""
    name, preset = find_activation(name)
    return _activation(name, {**preset, **params})
