"""A call of every declared signature, made up from its arguments' roles."""

from functools import cache

import numpy as np
import pytest
from formulas import lstm_cell, rotate, snake

import fastact
from fastact._functions import DECLARATIONS
from fastact._functions.vocabulary import AXIS_ROLES, DATA_ROLES, NUMBER, Extent, Role
from validation.samples import normal

_FUNCTIONS = {name: getattr(fastact, name) for name in DECLARATIONS} | {"snake": snake}
SIGNATURES = {
    f"{name}.{method}{' instead' * k}": (getattr(function, method), signature)
    for name, function in _FUNCTIONS.items()
    for method, declared in function._declaration.methods.items()
    for k, signature in enumerate(declared.variants())
    if not signature.refusal
}
SIGNATURES["lstm_cell"] = lstm_cell, lstm_cell._form.signature
SIGNATURES["rotate"] = rotate, rotate._form.signature
each_signature = pytest.mark.parametrize(
    ("function", "signature"), SIGNATURES.values(), ids=SIGNATURES
)


@cache
def _noise(shape, seed):
    return normal(shape, np.float64, seed=seed)


def _parameter(signature, argument, shape, seed, extreme):
    if argument.at_most:
        return -1 + _noise(shape, seed) / 100
    values = 0.5 + abs(_noise(shape, seed)) / 100
    if extreme and values.size > 1 and signature.along_rows:
        values.flat[-1] = 1e30
        if argument.domain is None or argument.domain is NUMBER:
            values.flat[1::101] = -1e300  # too large for float32
    return values


def arguments_for(signature, shape, axis, own_shape, dtype, extreme=False):
    """Every argument but `out`. `own_shape` is that of parameters. `extreme` values take some rows
    and sums the slower way."""
    axis_role = next((a.role for a in signature.arguments if a.role in AXIS_ROLES), None)
    axis = -1 if axis is None and axis_role is not Role.AXES else axis
    axes = range(len(shape)) if axis is None else [axis % len(shape)]
    shapes = {
        Extent.WHOLE: tuple(
            n + (n % 2 and signature.halves and k in axes) for k, n in enumerate(shape)
        ),
        Extent.HALF: tuple((n + 1) // 2 if k in axes else n for k, n in enumerate(shape)),
        Extent.ROW: tuple(n for k, n in enumerate(shape) if k not in axes),
        Extent.ENTRY: tuple(shape[k] for k in axes),
    }
    given = {}
    for seed, argument in enumerate(signature.arguments):
        name, role, own = argument.name, argument.role, shapes[argument.extent]
        if role in DATA_ROLES:
            given[name] = values = _noise(own, seed).copy()
            if extreme and own:
                values[::97] = values[::97] * 1e37 if role is Role.GRADIENT else values[::97] + 1000
            with np.errstate(over="ignore"):
                given[name] = values.astype(dtype)
        elif role is Role.PARAMETER:
            if argument.extent is Extent.WHOLE and not argument.exact:
                own = (1,) * (len(shape) - len(own_shape)) + own_shape
            given[name] = _parameter(signature, argument, own, seed, extreme)
        elif role is Role.TARGET:
            given[name] = (abs(_noise(own, seed)) % 1).astype(dtype)
        elif role is Role.LABELS:
            given[name] = (abs(_noise(own, seed)) * 1e6).astype(int) % shapes[Extent.ENTRY][0]
        elif role is Role.MASK and signature.along_rows and not name.startswith("_"):
            given[name] = _noise(shape[-1:], seed) > -2
        elif role in AXIS_ROLES:
            given[name] = axis
        elif role is Role.CAUSAL:
            given[name] = len(shape) == 2 and list(axes) == [1]
        elif role is Role.FLAG:
            given[name] = True
    for result in signature.results:
        if result.when and result.when == result.out:  # such as a loss's gradient
            given[result.out] = np.empty(shapes[result.extent], dtype)
    return given


def arrays_from(function, signature, given):
    """All that the call returns or writes."""
    returned = function(**given)
    found = []
    for each in returned if isinstance(returned, tuple) else [returned]:
        found += each.values() if isinstance(each, dict) else [each]
    return found + [given[r.out].copy() for r in signature.results if r.out in given]
