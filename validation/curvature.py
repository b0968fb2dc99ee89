"""What the sweep needs for `grad2`: a quick judge, and the record of its worst errors.

`fastact.reference` runs the same rules as `grad2` does, so it cannot be that judge.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy import exp, tanh, where

from validation.records import DTYPES, Record, Worst
from validation.samples import F64, Array, Params

RECORDS = Path(__file__).with_suffix(".json")

_PI = 4 * np.arctan(np.longdouble(1))


def _near(x: Array) -> Array:
    """Every exponential tail has vanished by here, even in long double."""
    return np.clip(x, -2e4, 2e4)


def _bell(z: Array) -> Array:
    """sigmoid'(z)"""
    e = exp(-abs(z))
    return e / (1 + e) ** 2


def _swish(x: Array, beta: float = 1) -> Array:
    z = _near(beta * x)
    return beta * _bell(z) * (2 - z * tanh(z / 2))


def _gelu(x: Array) -> Array:
    square = _near(x) ** 2
    return (2 - square) * exp(-square / 2) / x.dtype.type(np.sqrt(2 * _PI))


def _gelu_tanh(x: Array) -> Array:
    x, scale, cubic = _near(x), x.dtype.type(np.sqrt(8 / _PI)), x.dtype.type("0.044715")
    z, dz, ddz = scale * x * (1 + cubic * x * x), scale * (1 + 3 * cubic * x * x), 6 * scale * cubic
    return _bell(z) * (2 * dz + x * x * ddz - x * dz * dz * tanh(z / 2))


def _mish(x: Array) -> Array:
    x = _near(x)
    s, up, down = np.logaddexp(0, x), 1 / (1 + exp(-x)), 1 / (1 + exp(x))
    return 4 * _bell(2 * s) * up * (2 + x * (down - 2 * up * tanh(s)))


def _inverse_softplus(x: Array, beta: float = 1) -> Array:
    return where(beta * x < 0, np.nan, -beta / (2 * np.sinh(beta * x / 2)) ** 2)


# The activations that are not listed are made of straight lines.
CURVED: dict[str, Callable[..., Any]] = {
    "sigmoid": lambda x: -_bell(x) * tanh(x / 2),
    "logit": lambda x: where((x < 0) | (x > 1), np.nan, (2 * x - 1) / (x * (1 - x)) ** 2),
    "tanh": lambda x: -8 * _bell(2 * x) * tanh(x),
    "sine_relu": lambda x, epsilon: where(x > 0, 0, epsilon * (np.cos(x) - np.sin(x))),
    "elu": lambda x, alpha: where(x > 0, 0, alpha * exp(x)),
    "selu": lambda x: where(x > 0, 0, x.dtype.type("1.7580993408473768599") * exp(x)),
    "softplus": lambda x, beta: beta * _bell(beta * x),
    "gelu": _gelu,
    "gelu_tanh": _gelu_tanh,
    "silu": _swish,
    "mish": _mish,
    "relu2": lambda x: where(x > 0, x.dtype.type(2), 0),
    "hard_swish": lambda x: where(abs(x) < 3, 1 / x.dtype.type(3), 0),
    "tanh_shrink": lambda x: 8 * _bell(2 * x) * tanh(x),
    "celu": lambda x, alpha: where(x > 0, 0, exp(x / alpha) / alpha),
    "swish": _swish,
    "log_sigmoid": lambda x: -_bell(x),
    "softsign": lambda x: -2 * np.sign(x) / (1 + abs(x)) ** 3,
    "squareplus": lambda x, b: b / 2 / np.sqrt(x * x + b) ** 3,
    "sparse_plus": lambda x: where(abs(x) < 1, x.dtype.type(0.5), 0),
    "exponential": exp,
    "log1mexp": _inverse_softplus,
    "inverse_softplus": _inverse_softplus,
}


@np.errstate(all="ignore")
def second(name: str, x: Array, params: Params) -> Array:
    """What `oracle.second` gives near the default parameters, in the type that judges x."""
    x = x.astype(np.longdouble if x.dtype == F64 else F64)
    return where(np.isnan(x), x, CURVED[name](x, **params) if name in CURVED else 0)


def record(name: str) -> Record | None:
    """None until it has been swept."""
    if not (found := json.loads(RECORDS.read_text("utf-8")).get(name)):
        return None
    return Record(found["stride"], {("grad2", dtype): Worst(*found[dtype]) for dtype in DTYPES})


def write_record(name: str, new: Record) -> None:
    records = json.loads(RECORDS.read_text("utf-8"))
    records[name] = {"stride": new.stride} | {dtype: new.worst["grad2", dtype] for dtype in DTYPES}
    lines = (f"  {json.dumps(key)}: {json.dumps(records[key])}" for key in sorted(records))
    RECORDS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
