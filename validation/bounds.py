"""fastact's accuracy bounds. The tests have no other tolerance.

An activation's own bound is in promises.py.
"""

from __future__ import annotations

import math
import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

import fastact
from validation import oracle, promises
from validation.samples import F32, F64, Array, Params, as_computed, inputs


def has_fma(isa: str) -> bool:
    return isa != "baseline" or platform.machine().lower() in ("aarch64", "arm64")


def widened(x: ArrayLike) -> Array:
    """x in the type that judges it."""
    x = np.asarray(x)
    return x.astype(np.longdouble if x.dtype.itemsize >= 8 else F64)


def ulp(size: ArrayLike, dtype: np.dtype) -> Array:
    """The spacing of `dtype` at numbers of this size."""
    info = np.finfo(dtype)
    size = np.fmin(np.fmax(np.abs(size), info.tiny), info.max)
    return np.ldexp(np.ones_like(size), np.frexp(size)[1] - 1 - info.nmant)


@np.errstate(all="ignore")
def product(*factors: ArrayLike, exponent: Array | int = 0) -> Array:
    """Times 2**exponent. Only the whole can overflow, since long double may be just a double."""
    fractions, exponents = zip(*(np.frexp(widened(factor)) for factor in factors), strict=True)
    return np.ldexp(math.prod(fractions), sum(exponents) + exponent)


@dataclass(frozen=True)
class Bound:
    """An exact result, and how far from it a computed one may be."""

    exact: np.ndarray
    dtype: np.dtype
    ulps: np.ndarray | float
    size: np.ndarray | None = None  # whose ULP is meant, if not the result's
    inherited: np.ndarray | float = 0.0  # the error of a factor or term, carried into the result
    flushable: np.ndarray | bool = False  # where a factor is subnormal
    # What moving the arguments would change at the chosen entries. It is dear, so it is found
    # only for the entries that need it.
    sensitivity: Callable | None = None
    # For where `exact` has itself overflowed: the chosen entries' fractions, their exponents, and
    # the fractions' sensitivity.
    split: Callable | None = None

    @np.errstate(all="ignore")
    def times(self, *others: Array) -> Bound:
        """The bound of a product in `backward` or in a gated unit: the factor's, plus 2 ULP."""
        (fraction, exponent), change = np.frexp(self.exact), np.zeros_like(self.exact)
        if self.split and (beyond := np.isinf(self.exact)).any():
            fraction[beyond], exponent[beyond], change[beyond] = self.split(beyond)
        sizes = [np.abs(other) for other in others]
        change = np.nan_to_num(product(change, *sizes, exponent=exponent), posinf=0)
        subnormal = np.abs(self.exact) < np.finfo(self.dtype).tiny
        carried = np.where(subnormal, self.ulps * ulp(self.exact, self.dtype), 0)
        return replace(
            self,
            exact=product(fraction, *others, exponent=exponent),
            ulps=self.ulps + 2,
            size=None if self.size is None else product(self.size, *sizes),
            inherited=product(self.inherited + carried, *sizes) + change,
            flushable=self.flushable | subnormal,
            sensitivity=self.sensitivity
            and (lambda at: product(self.sensitivity(at), *(size[at] for size in sizes))),
            split=None,
        )

    @property
    def unit(self) -> Array:
        return ulp(self.exact if self.size is None else self.size, self.dtype)

    @np.errstate(all="ignore")
    def error(self, result: Array) -> Array:
        """Each entry's distance from the exact result; 0 for a right NaN or a permitted flush."""
        info, exact, got = np.finfo(self.dtype), self.exact, widened(result)
        # An infinity stands for every number from one step past the largest float.
        short_of_overflow = np.maximum(info.max - np.sign(got) * exact + ulp(got, self.dtype), 0)
        error = np.where(np.isinf(got), short_of_overflow, np.abs(got - exact))
        excused = (got == exact) | (np.isnan(got) & np.isnan(exact))
        excused |= (got == 0) & ((np.abs(exact) < info.tiny) | self.flushable)
        return np.where(excused, 0, error)

    @np.errstate(all="ignore")
    def allowed(self, sensitive: Array | np.bool_ = np.False_) -> Array:
        """The error that each entry may have, counting the sensitivity of the chosen ones."""
        allowed = np.array(self.ulps * self.unit + self.inherited)
        if self.sensitivity and sensitive.any():
            allowed[sensitive] += self.sensitivity(sensitive)
        return allowed if has_fma(fastact.info()["isa"]) else 2 * allowed

    @np.errstate(all="ignore")
    def check(self, result: Array, at: Array | None = None) -> None:
        """Assert that `result` is within the bound. A failure names the worst entry's `at`."""
        assert (result.dtype, result.shape) == (self.dtype, np.shape(self.exact))
        error, allowed = self.error(result), self.allowed()
        wrong = ~((error == 0) | (error <= allowed))
        if self.sensitivity and wrong.any():
            allowed = self.allowed(wrong)
            wrong &= ~(error <= allowed)
        if wrong.any():
            got, exact, unit = widened(result), self.exact, self.unit
            i = np.unravel_index(np.argmax(np.where(wrong, error / allowed, 0)), wrong.shape)
            place = tuple(map(int, i)) if at is None else repr(float(at[i]))
            raise AssertionError(
                f"{wrong.sum()} of {wrong.size} out of bounds. At {place}: {float(got[i])!r} for "
                f"{float(exact[i])!r}, {float(error[i] / unit[i]):.4g} ULP off "
                f"where {float(allowed[i] / unit[i]):.4g} are allowed"
            )


def assert_same_bits(got: ArrayLike, expected: ArrayLike, note: str = "") -> None:
    """A NaN's sign and payload are free; nothing else is, not even the sign of a zero."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), note
    bits = f"u{got.itemsize}"
    differ = got.view(bits) != expected.view(bits)
    got, expected = got[differ], expected[differ]
    with np.errstate(all="ignore"):
        real = ~(np.isnan(got) & np.isnan(expected))
    assert not real.any(), (
        f"{note}: {real.sum()} differ, first at {np.argwhere(differ)[real][0]}: "
        f"{got[real][0]!r} for {expected[real][0]!r}"
    )


def exact(name: str, x: Array, params: Params) -> dict[str, Array]:
    """The value and the derivative: the reference judges float32, and mpmath float64."""
    if x.dtype == F32:
        activation = fastact.reference.get(name, **params)
        return {"value": activation(widened(x)), "grad": activation.grad(widened(x))}
    return dict(zip(("value", "grad"), oracle.evaluate(name, x, params), strict=True))


@np.errstate(all="ignore")
def _moved(x: Array, steps: int) -> Array:
    largest = np.finfo(x.dtype).max
    return np.clip(widened(x) + steps * ulp(widened(x), x.dtype), -largest, largest).astype(x.dtype)


@np.errstate(all="ignore")
def _sensitivity(
    name: str, result: Callable[[Array, Params], Array], x: Array, params: Params, centre: Array
) -> Array:
    """The most that moving x or a parameter by 4 ULP changes an exact result."""
    change = np.zeros_like(centre)
    for steps in (-4, 4):
        # A wave's bound holds however large x is, so x does not move.
        moves = [] if promises.promise(name).amplitude else [(_moved(x, steps), params)]
        for key in filter(params.get, params):
            moves.append((x, params | {key: float(_moved(x.dtype.type(params[key]), steps))}))
        for move in moves:
            change = np.fmax(change, np.abs(result(*move) - centre))
    return np.where(np.isfinite(change), change, 0)


def split(name: str, form: str, x: Array, params: Params, terms: int = 0) -> tuple[Array, ...]:
    """What `Bound.split` gives, for an activation's "value" or "grad"."""
    fraction, exponent = oracle.split(name, form, x, params)

    def scaled(x: Array, params: Params) -> Array:
        moved, power = oracle.split(name, form, x, params)
        return np.ldexp(moved, power - exponent)

    change = terms and terms * _sensitivity(name, scaled, x, params, fraction)
    return fraction, exponent, change


def _sensitive(
    bound: Bound,
    terms: int,
    name: str,
    result: Callable[[Array, Params], Array],
    x: Array,
    params: Params,
) -> Bound:
    return replace(
        bound,
        sensitivity=lambda at: terms * _sensitivity(name, result, x[at], params, bound.exact[at]),
    )


@np.errstate(all="ignore")
def elementwise(name: str, x: Array, params: Params) -> dict[str, Bound]:
    """The bounds of an activation's value and derivative at a vector of finite inputs."""
    dtype, values = x.dtype, as_computed(name, x.dtype, params)
    promise = promises.promise(name)

    def computed(expression: str) -> Array:
        return eval(expression, vars(np) | values | {"x": widened(x)})

    def bound(form: str, result: Array) -> Bound:
        ulps, terms = promise.limits[form]
        if params:  # any function may then magnify the rounding of its argument
            terms = max(terms, 2 if form == "grad" else 1)
        found = Bound(result, dtype, ulps, split=lambda at: split(name, form, x[at], values, terms))
        if terms:
            found = _sensitive(found, terms, name, lambda *at: exact(name, *at)[form], x, values)
        if promise.amplitude:
            found = replace(found, size=np.where(x > 0, result, computed(promise.amplitude)))
        if params and form in promise.inner_factors:
            factor = computed(promise.inner_factors[form])
            subnormal = np.abs(factor) < np.finfo(dtype).tiny
            carried = found.ulps * ulp(factor, dtype) * np.abs(result / factor)
            carried = np.where(subnormal & np.isfinite(carried), carried, 0)
            found = replace(found, inherited=carried, flushable=subnormal)
        return found

    return {form: bound(form, result) for form, result in exact(name, x, values).items()}


def grad2_limit(name: str) -> promises.Limit:
    """Twice the slope's ULP, and twice the sensitivity if the slope's bound has any."""
    ulps, terms = promises.promise(name).limits["grad"]
    return promises.Limit(2 * ulps, 2 if terms else 0)


def grad2(
    name: str,
    x: Array,
    params: Params,
    judge: Callable[[str, Array, Params], Array] = oracle.second,
) -> Bound:
    values, promise = as_computed(name, x.dtype, params), promises.promise(name)
    ulps, terms = grad2_limit(name)
    found = Bound(judge(name, x, values), x.dtype, ulps)
    if promise.amplitude:
        found = replace(found, size=np.where(x > 0, 0, eval(promise.amplitude, dict(values))))
    if terms or params:
        found = _sensitive(found, 2, name, partial(judge, name), x, values)
    return found


def by_parameter(name: str, form: str, key: str, x: Array, params: Params) -> Bound:
    """A traced formula's derivative of an activation's "value" or "grad" by one parameter."""

    def result(x: Array, params: Params) -> Array:
        if form == "grad":
            return oracle.second(name, x, params, key)
        return oracle.evaluate(name, x, params, key)[1]

    values = as_computed(name, x.dtype, params)
    centre = result(x, values)
    size = abs(centre)
    if promises.promise(name).amplitude:  # the wave is proportional to its parameter
        size = np.where(x > 0, 0, eval(promises.promise(name).amplitude, {key: 1}))
    if (name, form) == ("softplus", "grad"):  # its terms are (f' + x f'' - f') / beta
        _, lesser_slope = oracle.evaluate(name, -abs(x) * np.sign(values[key]), values)
        size = size + abs(lesser_slope / values[key])
    return _sensitive(of_terms(centre, size, x.dtype), 2, name, result, x, values)


@cache
def _on_samples(
    name: str, dtype: np.dtype, items: tuple[tuple[str, float], ...]
) -> tuple[Array, dict[str, Bound]]:
    x = inputs(name, dtype, dict(items))
    return x, elementwise(name, x, dict(items))


def on_samples(name: str, dtype: np.dtype, params: Params) -> tuple[Array, dict[str, Bound]]:
    """The sample inputs and their bounds, found once for all instruction sets."""
    return _on_samples(name, dtype, tuple(params.items()))


def of_terms(result: Array, size: ArrayLike, dtype: np.dtype) -> Bound:
    """The bound of a sum: 16 ULP of the size of its terms, however many there are."""
    return Bound(result, dtype, 16, size)


class Rows(Protocol):
    """The exact parts of a softmax. z is each entry's scaled distance below its row's maximum."""

    dtype: np.dtype
    axis: int | tuple[int, ...] | None
    z: Array
    maximum: Array
    log_total: Array
    softmax: Array
    log_softmax: Array


def _runner_up(z: Array, axis: int | tuple[int, ...] | None) -> Array:
    """How far each row's second entry is below its first, or 0 if there is no second."""
    top = z == 0
    second = np.max(np.where(top, -np.inf, z), axis, keepdims=True)
    return np.where((top.sum(axis, keepdims=True) > 1) | np.isinf(second), 0, -second)


def softmax(rows: Rows) -> Bound:
    return Bound(rows.softmax, rows.dtype, 8 + 3 * np.where(np.isinf(rows.z), 0, -rows.z))


def log_softmax(rows: Rows) -> Bound:
    top_entry = np.where(rows.z == 0, 3 * _runner_up(rows.z, rows.axis), 0)
    return Bound(rows.log_softmax, rows.dtype, 8 + top_entry)


def logsumexp(rows: Rows) -> Bound:
    """With the reduced axes kept."""
    result = rows.maximum + rows.log_total
    inherited = 3 * _runner_up(rows.z, rows.axis) * ulp(rows.log_total, rows.dtype)
    return Bound(result, rows.dtype, 8, np.maximum(abs(result), abs(rows.maximum)), inherited)


def loss(rows: Rows, labels: Array) -> Bound:
    picked = np.take_along_axis(rows.log_softmax, np.expand_dims(labels, rows.axis), rows.axis)
    return Bound(-picked.squeeze(rows.axis), rows.dtype, 8)


def loss_gradient(rows: Rows, labels: Array, grad_scale: float = 1.0) -> Bound:
    """A sum of two terms, of which the softmax brings the 3 |z| ULP of its own bound."""
    one_hot = np.zeros_like(rows.z)
    np.put_along_axis(one_hot, np.expand_dims(labels, rows.axis), 1, rows.axis)
    share = softmax(rows)
    terms = of_terms(
        grad_scale * (share.exact - one_hot), grad_scale * (share.exact + one_hot), rows.dtype
    )
    return replace(terms, inherited=(share.ulps - 8) * ulp(grad_scale * share.exact, rows.dtype))
