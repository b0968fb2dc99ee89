"""fastact's accuracy bounds. The tests have no tolerance but those in this module."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import oracle
from samples import F32, F64, as_computed, inputs

import fastact

# These magnify the rounding of their own argument, as does any with other than default parameters.
MAGNIFYING = {"gelu", "gelu_tanh", "hard_sigmoid", "tanh_shrink"}
SLOPE_CROSSES_ZERO = {"silu", "swish", "mish"}

# Under other than default parameters, these forms multiply up a factor that may be subnormal.
INNER_FACTORS = {
    ("elu", "grad"): lambda x, alpha: np.exp(x),
    ("celu", "value"): lambda x, alpha: np.where(x < 0, x / alpha, 1),
    ("softplus", "value"): lambda x, beta: np.exp(beta * x),
    ("swish", "value"): lambda x, beta: np.exp(beta * x),
    ("swish", "grad"): lambda x, beta: np.exp(beta * x),
}


def has_fma(isa):
    return isa != "baseline" or platform.machine().lower() in ("aarch64", "arm64")


def widened(x):
    """x in the type that judges it."""
    x = np.asarray(x)
    return x.astype(np.longdouble if x.dtype.itemsize >= 8 else F64)


def ulp(size, dtype):
    """The spacing of `dtype` at numbers of this size."""
    info = np.finfo(dtype)
    size = np.fmin(np.fmax(np.abs(size), info.tiny), info.max)
    return np.ldexp(np.ones_like(size), np.frexp(size)[1] - 1 - info.nmant)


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

    @np.errstate(all="ignore")
    def times(self, other):
        """The bound of a product in `backward` or in a gated unit: the factor's, plus 2 ULP."""
        info, size = np.finfo(self.dtype), np.abs(widened(other))
        subnormal = np.abs(self.exact) < info.tiny
        carried = np.where(subnormal, self.ulps * ulp(self.exact, self.dtype), 0)
        return replace(
            self,
            exact=self.exact * widened(other),
            ulps=self.ulps + 2,
            size=None if self.size is None else self.size * size,
            inherited=(self.inherited + carried) * size,
            flushable=self.flushable | subnormal,
            sensitivity=self.sensitivity and (lambda at: self.sensitivity(at) * size[at]),
        )

    @property
    def unit(self):
        return ulp(self.exact if self.size is None else self.size, self.dtype)

    @np.errstate(all="ignore")
    def error(self, result):
        """Each entry's distance from the exact result; 0 for a right NaN or a permitted flush."""
        info, exact, got = np.finfo(self.dtype), self.exact, widened(result)
        # An infinity stands for every number from one step past the largest float.
        short_of_overflow = np.maximum(info.max - np.sign(got) * exact + ulp(got, self.dtype), 0)
        error = np.where(np.isinf(got), short_of_overflow, np.abs(got - exact))
        excused = (got == exact) | (np.isnan(got) & np.isnan(exact))
        excused |= (got == 0) & ((np.abs(exact) < info.tiny) | self.flushable)
        return np.where(excused, 0, error)

    @np.errstate(all="ignore")
    def allowed(self, sensitive=np.False_):
        """The error that each entry may have, counting the sensitivity of the chosen ones."""
        allowed = np.array(self.ulps * self.unit + self.inherited)
        if self.sensitivity and sensitive.any():
            allowed[sensitive] += self.sensitivity(sensitive)
        return allowed if has_fma(fastact.info()["isa"]) else 2 * allowed

    @np.errstate(all="ignore")
    def check(self, result, at=None):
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


def assert_same_bits(got, expected, note=""):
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


def exact(name, x, params):
    """The value and the derivative: the reference judges float32, and mpmath float64."""
    if x.dtype == F32:
        activation = fastact.reference.get(name, **params)
        return {"value": activation(widened(x)), "grad": activation.grad(widened(x))}
    return dict(zip(("value", "grad"), oracle.evaluate(name, x, params), strict=True))


@np.errstate(all="ignore")
def _moved(x, steps):
    largest = np.finfo(x.dtype).max
    return np.clip(widened(x) + steps * ulp(widened(x), x.dtype), -largest, largest).astype(x.dtype)


@np.errstate(all="ignore")
def _sensitivity(name, form, x, params, centre):
    """The most that moving x or a parameter by 4 ULP changes."""
    change = np.zeros_like(centre)
    for steps in (-4, 4):
        # The wave's bound holds however large x is, so x does not move.
        moves = [] if name == "sine_relu" else [(_moved(x, steps), params)]
        for key in filter(params.get, params):
            moves.append((x, params | {key: float(_moved(x.dtype.type(params[key]), steps))}))
        for move in moves:
            change = np.fmax(change, np.abs(exact(name, *move)[form] - centre))
    return np.where(np.isfinite(change), change, 0)


@np.errstate(all="ignore")
def elementwise(name, x, params):
    """The bounds of an activation's value and derivative at a vector of finite inputs."""
    dtype, values = x.dtype, as_computed(name, x.dtype, params)
    magnifying = name in MAGNIFYING or bool(params)

    def bound(form, result):
        multiple = 2 if form == "grad" else 1
        found = Bound(result, dtype, 4 * multiple)
        terms = multiple if magnifying else int(form == "grad" and name in SLOPE_CROSSES_ZERO)
        if terms:
            found = replace(
                found,
                sensitivity=lambda at: terms * _sensitivity(name, form, x[at], values, result[at]),
            )
        if name == "sine_relu":
            found = replace(found, size=np.where(x > 0, result, 2**0.5 * values["epsilon"]))
        if params and (name, form) in INNER_FACTORS:
            factor = INNER_FACTORS[name, form](widened(x), **values)
            subnormal = np.abs(factor) < np.finfo(dtype).tiny
            carried = found.ulps * ulp(factor, dtype) * np.abs(result / factor)
            carried = np.where(subnormal & np.isfinite(carried), carried, 0)
            found = replace(found, inherited=carried, flushable=subnormal)
        return found

    return {form: bound(form, result) for form, result in exact(name, x, values).items()}


@cache
def _on_samples(name, dtype, items):
    x = inputs(name, dtype, dict(items))
    return x, elementwise(name, x, dict(items))


def on_samples(name, dtype, params):
    """The sample inputs and their bounds, found once for all instruction sets."""
    return _on_samples(name, dtype, tuple(params.items()))


def of_terms(result, size, dtype):
    """The bound of a sum: 16 ULP of the size of its terms, however many there are."""
    return Bound(result, dtype, 16, size)


def _runner_up(z, axis):
    """How far each row's second entry is below its first, or 0 if there is no second."""
    top = z == 0
    second = np.max(np.where(top, -np.inf, z), axis, keepdims=True)
    return np.where((top.sum(axis, keepdims=True) > 1) | np.isinf(second), 0, -second)


def softmax(rows):
    return Bound(rows.softmax, rows.dtype, 8 + 3 * np.where(np.isinf(rows.z), 0, -rows.z))


def log_softmax(rows):
    top_entry = np.where(rows.z == 0, 3 * _runner_up(rows.z, rows.axis), 0)
    return Bound(rows.log_softmax, rows.dtype, 8 + top_entry)


def logsumexp(rows):
    """With the reduced axes kept."""
    result = rows.maximum + rows.log_total
    inherited = 3 * _runner_up(rows.z, rows.axis) * ulp(rows.log_total, rows.dtype)
    return Bound(result, rows.dtype, 8, np.maximum(abs(result), abs(rows.maximum)), inherited)


def loss(rows, labels):
    entries, index = log_softmax(rows), np.expand_dims(labels, rows.axis)
    picked, ulps = (
        np.take_along_axis(a, index, rows.axis).squeeze(rows.axis)
        for a in (entries.exact, entries.ulps)
    )
    return Bound(-picked, rows.dtype, ulps)


def loss_gradient(rows, labels, grad_scale=1.0):
    """A sum of two terms, of which the softmax brings the 3 |z| ULP of its own bound."""
    one_hot = np.zeros_like(rows.z)
    np.put_along_axis(one_hot, np.expand_dims(labels, rows.axis), 1, rows.axis)
    share = softmax(rows)
    terms = of_terms(
        grad_scale * (share.exact - one_hot), grad_scale * (share.exact + one_hot), rows.dtype
    )
    return replace(terms, inherited=(share.ulps - 8) * ulp(grad_scale * share.exact, rows.dtype))
