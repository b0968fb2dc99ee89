"""Random calls, and the traits by which they are grouped."""

from __future__ import annotations

import math
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise
from random import Random
from typing import NamedTuple, TypeVar

from fastact import ACTIVATIONS, get
from fastact._functions import DECLARATIONS
from fastact._functions.vocabulary import AXIS_ROLES, Extent, Role

from ...harness.row import Row
from ..reductions import FORMULAS
from . import undeclared
from .case import FLOATING, Case
from .declared import row_of

T = TypeVar("T")

_DTYPES = {
    "float64": 42,
    "float32": 38,
    "float16": 6,
    "bfloat16": 4,
    "int64": 4,
    "int32": 2,
    "int8": 2,
    "bool": 2,
}
_LAYOUTS = {
    "contiguous": 70,
    "Fortran order": 10,
    "column slice": 8,
    "every other": 5,
    "reversed": 4,
    "byte-swapped": 3,
}
_DECADES = dict(enumerate([10, 15, 18, 20, 20, 13, 4]))  # of the size; the largest take longest
_METHODS = {"__call__": 10, "backward": 6, "backward_with_params": 6, "grad": 2, "grad2": 1}
# The chance that a call gives an optional argument. Rarer ones are left to the other suites.
_CHANCES = {
    "out": 0.35,
    "where": 0.08,
    "weight": 0.8,
    "bias": 0.4,
    "residual": 0.2,
    "scale": 0.2,
    "b": 0.2,
    "grad_out": 0.6,
    "ignore_index": 0.15,
}


class Drawn(NamedTuple):
    row: Row
    traits: list[str]


def _pick(random: Random, weights: dict[T, int]) -> T:
    return random.choices(list(weights), list(weights.values()))[0]


def _size(random: Random, most: int = 10**7) -> int:
    return min(round(10 ** (_pick(random, _DECADES) + random.random())), most)


def _split(random: Random, size: int, ndim: int) -> list[int]:
    """Lengths whose product is about the size."""
    cuts = sorted([0.0, 1.0, *(random.random() for _ in range(ndim - 1))])
    return [max(1, round(size ** (high - low))) for low, high in pairwise(cuts)][:ndim]


def _shape_along(random: Random, size: int, case: Case) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """A shape and an axis. Two rows in five are short, and half lie along the last axis."""
    ndim = _pick(random, {1: 1, 2: 6, 3: 3, 4: 1})
    longest = min(size, 40) if random.random() < 0.4 else size
    length = size if ndim == 1 else round(longest ** random.uniform(0.2, 1))
    length += case.signature.halves and length % 2
    length = max(length, 4 if case.name.endswith("_norm") else 2)  # or its gradient all cancels
    others = _split(random, max(1, size // length), ndim - 1)
    axis = ndim - 1 if random.random() < 0.5 else random.randrange(ndim)
    return (*others[:axis], length, *others[axis:]), (axis,)


def _varying(random: Random, ndim: int) -> tuple[int, ...]:
    """For each column, channel or row, or for each entry."""
    return _pick(random, {(ndim - 1,): 5, (min(1, ndim - 1),): 3, (0,): 2, tuple(range(ndim)): 1})


def _plain_case(random: Random, function: str, dtypes: dict[str, int] = _DTYPES) -> Case:
    dtype, layout = _pick(random, dtypes), _pick(random, _LAYOUTS)
    dtype = "float16" if dtype == "bfloat16" and not find_spec("ml_dtypes") else dtype
    layout = "contiguous" if layout == "byte-swapped" and dtype == "bfloat16" else layout
    shape = _split(random, _size(random), _pick(random, {1: 3, 2: 5, 3: 2, 4: 1}))
    return Case(function, tuple(shape), dtype, layout)


def _with_options(random: Random, case: Case) -> Case:
    arguments = case.signature.arguments
    options = [
        a.name
        for a in arguments
        if random.random() < _CHANCES.get(a.name, 0) and (a.default is None or a.name == "scale")
    ]
    parameters = [a for a in arguments if a.role is Role.PARAMETER and a.extent is Extent.WHOLE]
    varying = _varying(random, len(case.shape))
    if case.name in ACTIVATIONS:
        if (
            case.method == "backward"
            and get(case.name).accepts_y
            and case.dtype in FLOATING
            and random.random() < 0.5
        ):
            options.append("y")
        elif case.method == "backward_with_params" or random.random() < 0.4:
            options += [a.name for a in parameters]
    if case.name.endswith("_norm"):
        options += ["weight"] * (case.method == "backward_with_params" and "weight" not in options)
        varying = case.axes
        if len(case.shape) > 2 and random.random() < 0.4:  # batch norm
            case, varying = replace(case, axes=(0, *range(2, len(case.shape)))), (1,)
    if "where" in options and case.signature.chooses:
        options = [each for each in options if each not in ("where", "out")]
        options += ["out", "where"] * (len(case.signature.results) == 1)
    if not set(options) & {a.name for a in parameters} or (not case.axes and random.random() < 0.3):
        varying = ()
    may_be_boolean = case.function == "sigmoid_cross_entropy" or (case.function, case.dtype) == (
        "reglu",
        "float64",
    )
    boolean = may_be_boolean and random.random() < 0.3
    return replace(case, options=tuple(options), varying=varying, boolean=boolean)


def _traits(case: Case) -> list[str]:
    digits = len(str(math.prod(case.shape)))
    traits = [case.dtype, case.layout, f"{10 ** (digits - 1):,} to {10**digits - 1:,} elements"]
    traits.append("with out=" if "out" in case.options else "without out=")
    if case.signature.chooses if case.name in DECLARATIONS else False:
        traits += ["elementwise where="] * ("where" in case.options)
    if case.axes:
        place = {0: "the first axis", len(case.shape) - 1: "the last axis"}
        traits.append("several axes" if case.axes[1:] else place.get(case.axes[0], "a middle axis"))
    traits += ["rows of up to 40"] * bool(case.length <= 40 and (case.axes or case.varying))
    return traits + ["array parameters"] * bool(case.varying) + ["a boolean operand"] * case.boolean


def _declared(random: Random, names: list[str]) -> Drawn:
    name = random.choice(names)
    method = _pick(random, {method: _METHODS[method] for method in DECLARATIONS[name].methods})
    function = f"{name}.{method}".removesuffix(".__call__")
    case = _plain_case(random, function)
    arguments = case.signature.arguments
    bounded = name in ("logit", "log1mexp", "inverse_softplus")
    if case.dtype not in FLOATING and (
        bounded or method != "__call__" or len(arguments) > 6 or name not in ACTIVATIONS
    ):
        case = replace(case, dtype="float64")
    if any(a.role in AXIS_ROLES for a in arguments):
        shape, axes = _shape_along(random, math.prod(case.shape), case)
        case = replace(case, shape=shape, axes=axes)
    case = _with_options(random, case)
    kind = f"activation.{method}".removesuffix(".__call__") if name in ACTIVATIONS else function
    return Drawn(row_of(case), [kind, *_traits(case)])


def _activation(random: Random) -> Drawn:
    return _declared(random, list(ACTIVATIONS))


def _other_function(random: Random) -> Drawn:
    """The common ones count thrice."""
    names = [name for name in DECLARATIONS if name not in ACTIVATIONS]
    return _declared(random, names + 2 * ["softmax", "layer_norm", "logsumexp"])


def _formula(random: Random) -> Drawn:
    name = random.choice(list(undeclared.USERS_FORMULAS))
    function = _pick(random, {"formula": 3, "formula.backward": 2})
    case = _plain_case(random, function, {dtype: _DTYPES[dtype] for dtype in FLOATING[:3]})
    if "b" in undeclared.USERS_FORMULAS[name].arguments:
        case = replace(case, varying=_varying(random, len(case.shape)))
    if function == "formula":
        options = ("out",) * (random.random() < _CHANCES["out"])
        case = replace(case, options=options, boolean=name == "dropout")
    return Drawn(undeclared.formula_row(name, case), [function, *_traits(case)])


def _reduction(random: Random) -> Drawn:
    function = _pick(random, {"reduction": 3, "reduction.backward": 2})
    case = _plain_case(random, "layer_norm", {dtype: _DTYPES[dtype] for dtype in FLOATING[:2]})
    shape, axes = _shape_along(random, math.prod(case.shape), case)
    case = replace(case, function=function, shape=shape, axes=axes)
    return Drawn(
        undeclared.reduction_row(random.choice(FORMULAS), case), [function, *_traits(case)]
    )


def _container(random: Random) -> Drawn:
    kinds = [kind for kind, each in undeclared.CONTAINERS.items() if find_spec(each.package)]
    kind, size = random.choice(kinds), _size(random, 10**6)
    columns = min(round(size ** random.uniform(0.1, 0.5)) + 1, 200)
    shape = (size,) if undeclared.CONTAINERS[kind].ndim == 1 else (max(1, size // columns), columns)
    dtype = "float32" if kind == "mixed DataFrame" else _pick(random, {"float64": 3, "float32": 1})
    case = Case(random.choice(list(undeclared.UFUNCS)), shape, dtype)
    return Drawn(undeclared.container_row(kind, case), ["containers", kind])


def _scalar(random: Random) -> Drawn:
    number = random.choice(["{}", "float64({})"]).format(round(random.uniform(0.01, 0.99), 2))
    return Drawn(undeclared.scalar_row(random.choice(list(undeclared.UFUNCS)), number), ["scalars"])


def _in_numba(random: Random) -> Drawn:
    name = random.choice([*undeclared.SCALAR_LOOPS, *undeclared.ROW_LOOPS, *undeclared.ROW_LOOPS])
    scalar = name in undeclared.SCALAR_LOOPS and random.random() < 0.4
    length = 0 if scalar else round(2 * 500 ** random.random())
    return Drawn(undeclared.numba_row(name, length, random.choice(FLOATING[:2])), ["inside Numba"])


def draw(random: Random) -> Drawn:
    families = {_activation: 38, _other_function: 35, _formula: 9, _reduction: 8, _container: 6}
    return _pick(random, families | {_scalar: 1, _in_numba: 3 * bool(find_spec("numba"))})(random)
